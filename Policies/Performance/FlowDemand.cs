using IOFlow.Policies.Language;

namespace IOFlow.Policies.Performance;

/// <summary>What one flow at one site would use if a budget did not hold it back.</summary>
public sealed class FlowDemand
{
    /// <summary>A flow that waits for this much of the time would take whatever it is given.</summary>
    private const double Hungry = 0.8;
    private const double Always = 0.99;
    private const double Noticeable = 0.1;
    private const double SmoothingSeconds = 0.25;
    private const double BacklogSeconds = 0.1;
    private const double Deviations = 2;

    private KeyValuePair<ulong, double>[] _bucketWaits = [];
    private double _waiting;
    private double _windowWait;
    private bool _wasHeldBack;
    private bool _wasActive;
    private Rates _rate;
    private Rates _backlog;
    private long _outstanding;
    private int _timesAlike;

    /// <summary>The flow's average request, in each currency.</summary>
    public Rates RequestSize { get; private set; } = new(1, PolicySet.DefaultNormalizationBytes);

    /// <summary>Its average request's device time, as the stage charged it.</summary>
    public double? RequestNanoseconds { get; set; }

    /// <summary>Its requests' time below the stage, as a mean weighted by their device time. 0 until known.</summary>
    public double LatencySeconds { get; set; }

    /// <summary>What it was given in the last interval.</summary>
    public Rates LatestRate { get; private set; }

    /// <summary>What it has lately been given.</summary>
    public Rates Rate => _rate;

    /// <summary>What it was given in the last interval, as an amount.</summary>
    public Rates Latest { get; private set; }

    /// <summary>All that it has been given since it was first seen.</summary>
    public Rates Given { get; private set; }

    /// <summary>What it asked for in the last interval, less what chance could account for.</summary>
    public Rates LeastArrivalRate { get; private set; }

    public Rates Held { get; private set; }

    public bool BacklogShrinks { get; private set; }

    /// <summary>It always waits, with as many requests as before; so it would ask for more if it were given more.</summary>
    public bool IsClosedLoop => _timesAlike >= 2;

    public IEnumerable<ulong> Buckets => _bucketWaits.Select(wait => wait.Key);

    /// <summary>The part of the last interval that it waited for each bucket.</summary>
    internal ReadOnlySpan<KeyValuePair<ulong, double>> BucketWaits => _bucketWaits;

    /// <param name="amounts">Released during the interval.</param>
    /// <param name="bucketWaits">The part of the interval, from 0 to 1, spent waiting for each bucket.</param>
    public void Observe(
        double seconds,
        Rates amounts,
        double requests,
        long held,
        ReadOnlySpan<KeyValuePair<ulong, double>> bucketWaits,
        double windowWait,
        long inFlight
    )
    {
        double waiting = 0;
        foreach ((_, double wait) in bucketWaits)
        {
            waiting += wait;
        }

        waiting += windowWait;

        // One that always waited, and now has nothing there, has just gone idle. One that has just begun to wait for
        // the window has done so for only a part of the interval.
        bool finished = _waiting >= Always && waiting < Always && held + inFlight == 0;
        bool begun = _waiting == 0 && windowWait >= Noticeable && held > 0;
        Array.Resize(ref _bucketWaits, bucketWaits.Length);
        int place = 0;
        foreach ((ulong bucket, double wait) in bucketWaits)
        {
            _bucketWaits[place++] = new(bucket, finished ? 0 : wait);
        }

        (_waiting, _windowWait) = (
            waiting,
            finished ? 0
            : begun ? 1
            : windowWait
        );
        (Latest, LatestRate) = (amounts, amounts * (1 / seconds));
        if (requests > 0)
        {
            RequestSize = amounts * (1 / requests);
        }

        long growth = held + inFlight - _outstanding;
        double arrivals = Math.Max(0, requests + growth);
        LeastArrivalRate = RequestSize * (Math.Max(0, arrivals - (Deviations * Math.Sqrt(arrivals))) / seconds);
        (Given, Held, BacklogShrinks, _outstanding) = (
            Given + amounts,
            RequestSize * held,
            growth < -1,
            held + inFlight
        );
        _timesAlike = waiting >= Hungry && Math.Abs(growth) <= 1 ? _timesAlike + 1 : 0;

        // The past says nothing of a flow that was held back, or of a busy one that has stopped dead.
        bool heldBack = waiting >= Hungry / 2;
        bool active = requests > 0 || held > 0;
        bool stopped = !active && _rate.Iops / RequestSize.Iops * seconds >= 5;
        double kept = heldBack || _wasHeldBack || stopped ? 0 : Math.Exp(-seconds / SmoothingSeconds);
        _rate = finished ? default : (_rate * kept) + (LatestRate * (1 - kept));
        _backlog = _wasActive ? default : RequestSize * (held / BacklogSeconds);
        (_wasHeldBack, _wasActive) = (heldBack, active);
    }

    /// <summary>Whether it was last observed with the same buckets.</summary>
    public bool HasBucketsOf(ReadOnlySpan<KeyValuePair<ulong, double>> waits)
    {
        bool same = waits.Length == _bucketWaits.Length;
        for (int place = 0; same && place < waits.Length; place++)
        {
            same = waits[place].Key == _bucketWaits[place].Key;
        }

        return same;
    }

    /// <summary>Null for "as much as there is".</summary>
    public Rates? OfBucket(ulong bucket) => Unhindered(WaitFor(bucket));

    public bool WaitedFor(ulong bucket) => WaitFor(bucket) > 0;

    /// <inheritdoc cref="OfBucket"/>
    public Rates? OfDevice() => Unhindered(_windowWait);

    internal Rates? Unhindered(double waiting) => waiting >= Hungry ? null : (_rate * (1 / (1 - waiting))) + _backlog;

    private double WaitFor(ulong bucket) => _bucketWaits.First(wait => wait.Key == bucket).Value;
}
