namespace IOFlow.Policies.DeviceTime;

/// <summary>Learns one device's costs from its last saturated spans. While there are none, they stay as they are.</summary>
/// <param name="isMeasured">The assumed costs are from a calibration.</param>
public sealed class CostLearner(CostTable assumed, bool isMeasured)
{
    private const double SampleNs = 0.25e9;
    private const double MemoryNs = 30e9;
    private const double LeastRequests = 8;

    /// <summary>Two samples in a row that are off by this factor mean that the device, or the load, is not what it was.</summary>
    private const double Surprise = 2;

    /// <summary>A device that has had only cache hits for this long is taken to be that fast.</summary>
    private const double OnlyHitsNs = 60e9;

    private readonly Queue<WorkSample> _samples = [];
    private CostFit _fit = CostFit.Assumed(assumed);
    private CostTable _prior = assumed;
    private WorkSample _open = Nothing;
    private double _hits;
    private double _onlyHitsNs;
    private int _surprises;

    public CostTable Assumed { get; } = assumed;

    public CostTable Table => _fit.Table;

    /// <inheritdoc cref="CostFit.Errors"/>
    public IReadOnlyList<double> Errors => _fit.Errors;

    /// <summary>The time that the costs rest on.</summary>
    public double SaturatedSeconds => _samples.Sum(each => each.Nanoseconds) / 1e9;

    private static WorkSample Nothing => new(0, new double[CostTable.Length]);

    public void Observe(WorkSample saturated, double cacheHits)
    {
        // Somebody was paused.
        if (saturated.Nanoseconds > 8 * SampleNs)
        {
            return;
        }

        _open = new(
            _open.Nanoseconds + saturated.Nanoseconds,
            [.. _open.Counts.Zip(saturated.Counts, (a, b) => a + b)]
        );
        _hits += cacheHits;
        if (_open.Nanoseconds < SampleNs)
        {
            return;
        }

        // With hardly a request at the medium, it was not the medium that was saturated.
        double requests = _open.Counts.Sum();
        if (_hits > 20 * requests && _open.NanosecondsBy(Table.Entries) < _open.Nanoseconds / Surprise)
        {
            NoteOnlyHits(_open.Nanoseconds);
        }
        else if (requests >= LeastRequests)
        {
            Learn(_open);
        }
        else if (_open.Nanoseconds < 8 * SampleNs)
        {
            return;
        }

        (_open, _hits) = (Nothing, 0);
    }

    private void NoteOnlyHits(double nanoseconds)
    {
        if ((_onlyHitsNs += nanoseconds) > (_samples.Count > 0 || isMeasured ? OnlyHitsNs : 0))
        {
            _samples.Clear();
            _fit = CostFit.Assumed(_prior = new CostTable([.. Table.Entries.Select(cost => cost / 4)]));
        }
    }

    private void Learn(WorkSample sample)
    {
        double ratio = sample.NanosecondsBy(Table.Entries) / sample.Nanoseconds;
        (_surprises, _onlyHitsNs) = (ratio is > Surprise or < 1 / Surprise ? _surprises + 1 : 0, 0);
        if (_surprises == 1 && _samples.Count > 0)
        {
            return;
        }

        if (_surprises > 1)
        {
            _samples.Clear();
            (_prior, _surprises) = (Table, 0);
        }

        _samples.Enqueue(sample);
        while (SaturatedSeconds * 1e9 > MemoryNs)
        {
            _samples.Dequeue();
        }

        _fit = CostFit.Of(_samples, _prior, Table);
    }
}
