namespace IOFlow.Policies.Latency;

/// <summary>One flow's latest requests at one site. Each counts for less as it ages.</summary>
public sealed class FlowHistory
{
    private const double MixSeconds = 1;
    private const double MissSeconds = 0.25;
    private const double PatienceSeconds = 3;
    private const double PauseSeconds = 30;

    private double _reads;
    private double _writes;
    private double _judged;
    private double _late;
    private double _hopelessSeconds;
    private double _pausedSeconds;

    public double ReadBytes { get; private set; }

    public double WrittenBytes { get; private set; }

    /// <summary>Whether a request has completed in the last few seconds.</summary>
    public bool IsActive => _reads + _writes > 0.05;

    /// <summary>How many have just missed their target.</summary>
    public double Late => _late;

    /// <summary>How many have just completed.</summary>
    public double Judged => _judged;

    /// <summary>Most of its requests have been late even in the fast lanes, where they only starve the others.</summary>
    public bool IsGivenUp => _pausedSeconds > 0;

    /// <summary>The operations that it does, each with its mean size.</summary>
    public IEnumerable<(bool IsWrite, double Bytes)> Kinds =>
        new[]
        {
            (IsWrite: false, Count: _reads, Bytes: ReadBytes),
            (IsWrite: true, Count: _writes, Bytes: WrittenBytes),
        }
            .Where(kind => kind.Count > 0.01)
            .Select(kind => (kind.IsWrite, kind.Bytes / kind.Count));

    public void Observe(
        double seconds,
        (double Count, double Bytes) reads,
        (double Count, double Bytes) writes,
        double late
    )
    {
        (double mix, double misses) = (Math.Exp(-seconds / MixSeconds), Math.Exp(-seconds / MissSeconds));
        (_reads, ReadBytes) = ((_reads * mix) + reads.Count, (ReadBytes * mix) + reads.Bytes);
        (_writes, WrittenBytes) = ((_writes * mix) + writes.Count, (WrittenBytes * mix) + writes.Bytes);
        (_judged, _late) = ((_judged * misses) + reads.Count + writes.Count, (_late * misses) + late);
        _hopelessSeconds = !IsGivenUp && _late > Math.Max(1, _judged / 2) ? _hopelessSeconds + seconds : 0;
        _pausedSeconds = _hopelessSeconds > PatienceSeconds ? PauseSeconds : Math.Max(0, _pausedSeconds - seconds);
    }
}
