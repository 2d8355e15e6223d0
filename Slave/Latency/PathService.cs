using System.Net;
using IOFlow.Protocol.Control;
using Microsoft.Extensions.Logging;

namespace IOFlow.Slave.Latency;

/// <summary>What a slave's stages share for latency targets.</summary>
/// <param name="probes">Where it answers them, if it does.</param>
internal sealed class PathService(IPEndPoint? probes, TimeProvider time, ILogger log) : IDisposable
{
    private readonly ProbeResponder? _responder = probes is null ? null : new(probes, time);
    private readonly Nftables _nftables = new(log);

    /// <summary>For one call to the controller. What that orders ends with it.</summary>
    public PathSession Begin(IStage stage, StageKeeper keeper)
    {
        Role role = keeper.Info.Role;
        ProbeResponder? responder = role == Role.Server ? _responder : null;
        responder?.Serve(stage.Name, keeper);

        // Beside a driver, the network stage marks.
        return new PathSession(
            responder?.Endpoint ?? "",
            lanes => _nftables.Set(stage.Name, role, stage.IsInDriver ? [] : lanes),
            time
        );
    }

    public void Dispose()
    {
        _responder?.Dispose();
        _nftables.Dispose();
    }
}
