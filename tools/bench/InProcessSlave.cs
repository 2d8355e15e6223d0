using IOFlow.Lab;
using IOFlow.Protocol.Control;
using IOFlow.Simulator.Core;
using IOFlow.Slave;
using IOFlow.Slave.Latency;
using IOFlow.Slave.Scanning;
using Microsoft.Extensions.Logging.Abstractions;

namespace IOFlow.Bench;

/// <summary>The real relay over a <see cref="BusyStage"/>, with a credential, a cache and a connection of its own.</summary>
internal static class InProcessSlave
{
    public static async Task RunAsync(
        Deployment lab,
        string host,
        int tenants,
        Inventory? inventory,
        CancellationToken stopping
    )
    {
        (string state, TimeProvider time) = (Directory.CreateDirectory(lab.PathOf(host)).FullName, TimeProvider.System);
        using ControllerLink link = new(new SlaveOptions(host, state, lab.Access) { JoinToken = lab.Token });
        using NativeHeap heap = new();
        using ScanService scans = new(ScanOptions.None, [], time);
        using PathService paths = new(null, time, NullLogger.Instance);
        await new StageRelay(
            new BusyStage(heap, tenants) { Inventory = inventory },
            host,
            new RuleCache(state, "client"),
            link,
            new BypassSwitch(state),
            scans,
            paths,
            time,
            NullLogger.Instance
        ).RunAsync(stopping);
    }
}
