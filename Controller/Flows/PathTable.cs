using IOFlow.Policies.Latency;
using IOFlow.Policies.Performance;
using IOFlow.Protocol.Control;

namespace IOFlow.Controller.Flows;

/// <summary>What one client stage's probes have lately found, by server.</summary>
internal sealed class PathTable
{
    /// <summary>Of servers, and of each one's devices. Past it they are learned anew.</summary>
    private const int Most = 1024;

    private readonly Dictionary<string, Path> _paths = [];

    public void Take(PathTiming timing, TimeSpan now)
    {
        if (_paths.Count > Most || _paths.GetValueOrDefault(timing.Server)?.Storage.Count > Most)
        {
            _paths.Clear();
        }

        Path path = _paths.GetValueOrDefault(timing.Server) ?? (_paths[timing.Server] = new Path());
        (path.Address, path.Least) = (timing.Address, timing.LeastNs / 1e9);
        path.Request.Add(timing.RequestNs / 1e9, now);
        path.Return.Add(timing.ReturnNs / 1e9, now);
        foreach (StorageTiming storage in timing.Storage.Where(storage => storage.Device is not null))
        {
            (string, uint) device = (storage.Device.Stage, storage.Device.Device);
            path.Storage.TryAdd(device, (new Peak(), new Peak()));
            path.Storage[device].Wait.Add(storage.WaitNs / 1e9, now);
            path.Storage[device].Below.Add(storage.BelowNs / 1e9, now);
        }
    }

    /// <summary>The client's own address on the path.</summary>
    public string? AddressTowards(string server) => _paths.GetValueOrDefault(server)?.Address;

    /// <summary>Null if no probe has come back for two seconds.</summary>
    public PathTimes? TimesTo(Site server, TimeSpan now) =>
        _paths.GetValueOrDefault(server.Host) is { } path
        && path.Request.At(now) is { } request
        && path.Storage.TryGetValue((server.Stage, server.Device), out (Peak Wait, Peak Below) storage)
            ? new PathTimes(
                request,
                path.Return.At(now) ?? 0,
                path.Least,
                storage.Wait.At(now) ?? 0,
                storage.Below.At(now) ?? 0
            )
            : null;

    private sealed class Path
    {
        public string Address { get; set; } = "";

        public double Least { get; set; }

        public Peak Request { get; } = new();

        public Peak Return { get; } = new();

        public Dictionary<(string Stage, uint Device), (Peak Wait, Peak Below)> Storage { get; } = [];
    }
}
