using IOFlow.Simulator.Language;

namespace IOFlow.Simulator.Results;

/// <summary>Counts one group's requests, for each step and for the phase under way.</summary>
internal sealed class GroupMeter(string name)
{
    private readonly List<Tally> _steps = [];
    private readonly LatencyHistogram _latencies = new();
    private Tally _step;
    private int _firstStep;
    private long _judged;
    private long _late;

    public Gauge Outstanding { get; } = new();

    public Gauge AtDevice { get; } = new();

    /// <summary>That of the policy set in force.</summary>
    public int NormalizationBytes { get; set; }

    public long ForcedReleases { get; set; }

    /// <summary>The time that its requests have truly taken of the mean unit of their devices.</summary>
    public double ServiceNs { get; set; }

    public void Count(int size, long latencyNs, TimeSpan? target = null)
    {
        _judged += target is null ? 0 : 1;
        _late += latencyNs > target?.Ns() ? 1 : 0;

        _step += new Tally(1, NormalizationBytes == 0 ? 1 : 1 + ((size - 1) / NormalizationBytes), size, latencyNs);
        _latencies.Add(latencyNs);
    }

    public void EndStep()
    {
        _steps.Add(_step);
        _step = default;
    }

    /// <summary>Forgets the phase so far, except for forced releases, which a warm-up must not hide.</summary>
    public void Restart(long nowNs)
    {
        (_firstStep, _judged, _late, ServiceNs) = (_steps.Count, 0, 0, 0);
        _latencies.Clear();
        Outstanding.Restart(nowNs);
        AtDevice.Restart(nowNs);
    }

    public GroupResult EndPhase(long nowNs)
    {
        Tally sum = _steps.Skip(_firstStep).Aggregate((a, b) => a + b);
        double seconds = (Scenario.Step * (_steps.Count - _firstStep)).TotalSeconds;
        GroupResult result = new(
            name,
            sum.Requests / seconds,
            sum.Normalized / seconds,
            sum.Bytes / seconds,
            sum.MeanLatencyMs,
            sum.Requests == 0 ? null : Math.Round(_latencies.PercentileNs(0.99) / 1e6, 6),
            Outstanding.Mean(nowNs),
            AtDevice.Mean(nowNs),
            ForcedReleases
        )
        {
            Attainment = _judged == 0 ? null : 1 - ((double)_late / _judged),
            DeviceTime = ServiceNs / 1e9 / seconds,
        };
        ForcedReleases = 0;
        return result;
    }

    public GroupSeries Series()
    {
        double perSecond = TimeSpan.FromSeconds(1) / Scenario.Step;
        return new(
            name,
            _steps.ConvertAll(step => step.Requests * perSecond),
            _steps.ConvertAll(step => step.Normalized * perSecond),
            _steps.ConvertAll(step => step.Bytes * perSecond),
            _steps.ConvertAll(step => step.MeanLatencyMs)
        );
    }

    private readonly record struct Tally(long Requests, long Normalized, long Bytes, double LatencyNs)
    {
        public double? MeanLatencyMs => Requests == 0 ? null : Math.Round(LatencyNs / Requests / 1e6, 6);

        public static Tally operator +(Tally a, Tally b) =>
            new(a.Requests + b.Requests, a.Normalized + b.Normalized, a.Bytes + b.Bytes, a.LatencyNs + b.LatencyNs);
    }
}
