using IOFlow.Controller.Monitoring;
using IOFlow.Protocol.Control;
using Microsoft.Extensions.DependencyInjection;

namespace IOFlow.Tests.Controller;

/// <summary>A controller with a host and a file server that the test plays, whose VMs do steady IO.</summary>
public abstract class BusyFleetTest : ServedTest
{
    /// <summary>Markup, a formula, and what ends a label in Prometheus's format.</summary>
    protected const string Loudest = "=<img src=x onerror=\"document.title='broken'\">";

    /// <summary>
    /// VM n does 10 requests of 8 KB a second; but the first, which is in the policy "leaf" of the pool "tenant", does 2,000.
    /// Each is held for 3 ms at the host and 1 ms at the server, spends 2 ms between them, and takes 4 ms at the device.
    /// </summary>
    protected async Task StartFleetAsync(int vms, int idlePolicies = 0)
    {
        Apply(
            $$"""
            shares: { X: { capacity: 200000 IOPS } }
            vms: { '{{Loudest.Replace("'", "''")}}': { uid: 1 } }
            policies:
              - { name: tenant, min: 1000 IOPS, max: 3000 IOPS }
              - { name: leaf, parent: tenant, match: { vms: ['{{Loudest.Replace("'", "''")}}'] } }
            {{string.Concat(
                Enumerable.Range(0, idlePolicies).Select(n =>
                    $"  - {{ name: idle{n}, match: {{ files: [f{n}] }}, max: 9 IOPS }}\n"
                )
            )}}
            """
        );
        foreach (
            Registration stage in new[]
            {
                Client("hv1"),
                new(Client("fs1")) { Role = Role.Server },
            }
        )
        {
            var call = await AttachAsync(stage);
            Batch batch = await NextBatchAsync(call);
            await call.RequestStream.WriteAsync(new() { Acknowledgement = new() { Sequence = batch.Sequence } });
            ulong leaf = batch.Devices[0].Rules.First(rule => rule is { Vm: "uid:1", Queue: > 0 }).Queue;
            _ = PlayAsync(call, second => ReportOf(stage.Role, second, vms, leaf));
        }

        await UntilAsync(() =>
            Admin.ListFlows(new() { Limit = 1 }).Flows is [{ Iops: 2000, Stages.Count: 2, DeviceMs: 4 }]
        );

        // A snapshot is kept for a while, and the latest may be from before the reports.
        Watch watch = Service.Services.GetRequiredService<Watch>();
        Snapshot earlier = watch.Look();
        await UntilAsync(() => watch.Look() != earlier);
    }

    // Three reports make the figures steady. After that it only stays in contact.
    private static async Task PlayAsync(
        Grpc.Core.AsyncDuplexStreamingCall<StageMessage, ControllerMessage> call,
        Func<ulong, Report> report
    )
    {
        for (ulong second = 1; second <= 4; second++)
        {
            await call.RequestStream.WriteAsync(new() { Report = report(second) });
        }

        while (await call.ResponseStream.MoveNext(default))
        {
            await call.RequestStream.WriteAsync(
                new() { Acknowledgement = new() { Sequence = call.ResponseStream.Current.Batch?.Sequence ?? 0 } }
            );
        }
    }

    private static Report ReportOf(Role role, ulong second, int vms, ulong leaf) =>
        new()
        {
            TimeNs = second * 1_000_000_000,
            WithHistograms = true,
            Flows =
            {
                from vm in Enumerable.Range(1, vms)
                let requests = second * (vm == 1 ? 2000UL : 10)
                select new FlowCounters
                {
                    Id = (ulong)vm,
                    Queue = vm == 1 ? leaf : 0,
                    Vm = $"uid:{vm}",
                    Host = "hv1",
                    Disk = $"<b>{vm}.vhdx",
                    GovernedUpstream = role == Role.Server,
                    Reads = requests,
                    Released = requests,
                    NormalizedIos = requests,
                    Bytes = requests * 8192,
                    DeviceNs = requests * 5000,
                    TimeHeld = new() { TotalNs = requests * (role == Role.Server ? 1_000_000UL : 3_000_000) },
                    TimeBelow = new() { TotalNs = requests * (role == Role.Server ? 4_000_000UL : 7_000_000) },
                },
            },
        };
}
