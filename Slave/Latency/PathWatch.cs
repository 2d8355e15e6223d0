using IOFlow.Protocol.Control;

namespace IOFlow.Slave.Latency;

/// <summary>The probes of one server, for the real clock and the simulator's. Not thread-safe.</summary>
internal sealed class PathWatch(ProbedServer server)
{
    public static readonly TimeSpan Period = TimeSpan.FromMilliseconds(20);

    private const long LongestNs = 10_000_000_000;

    private readonly ClockOffset _clocks = new();
    private PathTiming? _timing;
    private uint _sent;

    public ProbedServer Server { get; set; } = server;

    public Probe Next(long nowNs)
    {
        ProbedDevice device = Server.Devices[(int)(_sent++ % Server.Devices.Count)];
        return new Probe(Probe.Question, device.Device, Probe.KeyOf(device.Stage), nowNs);
    }

    public void Take(Probe answer, long nowNs)
    {
        ProbedDevice? device = Server.Devices.FirstOrDefault(each =>
            each.Device == answer.Device && Probe.KeyOf(each.Stage) == answer.Stage
        );
        long took = nowNs - answer.SentNs;
        if (device is null || took is < 0 or > LongestNs || (ulong)(answer.AnsweredNs - answer.ArrivedNs) > (ulong)took)
        {
            return;
        }

        (long request, long back) = _clocks.Split(answer, nowNs);
        _timing ??= new PathTiming { Server = Server.Host };
        _timing.RequestNs = Math.Max(_timing.RequestNs, (ulong)request);
        _timing.ReturnNs = Math.Max(_timing.ReturnNs, (ulong)back);
        _timing.LeastNs = (ulong)_clocks.LeastNs;
        if (_timing.Storage.FirstOrDefault(each => each.Device.Equals(device)) is not { } storage)
        {
            _timing.Storage.Add(storage = new StorageTiming { Device = device });
        }

        (storage.WaitNs, storage.BelowNs) = (
            Math.Max(storage.WaitNs, answer.WaitNs),
            Math.Max(storage.BelowNs, answer.BelowNs)
        );
    }

    /// <summary>The longest times since the last call; null if no probe has come back.</summary>
    public PathTiming? Collect()
    {
        (PathTiming? timing, _timing) = (_timing, null);
        return timing;
    }
}
