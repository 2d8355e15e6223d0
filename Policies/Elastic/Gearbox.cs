using IOFlow.Policies.Language;

namespace IOFlow.Policies.Elastic;

/// <summary>
/// One budget's gear (IOTune, Algorithm 3). It goes straight up to the gear that the demand needs, and down only when
/// the lower gear has had room to spare for a while; the paper's rule flaps near the top of a gear. A VM that waits for
/// its requests asks for no more than it gets, so its demand is found by a probe: a moment at a higher rate, unbilled.
/// </summary>
internal sealed class Gearbox(Gears gears)
{
    /// <summary>Flows that get this part of the gear's rate are held back by it, and not by a slice or the device.</summary>
    private const double Reached = 0.8;

    /// <summary>Only probes let a second's rate be this much of the gear's.</summary>
    private const double Exceeded = 1.08;

    /// <summary>A backlog that takes this long to serve is no chance.</summary>
    private const double BacklogSeconds = 0.1;

    /// <summary>A lower gear is taken if the mean rate over one of these spans is under this part of it.</summary>
    private static readonly (double Seconds, double Part)[] Demotions = [(1, 0.6), (4, 0.9)];

    private static readonly TimeSpan ProbeLength = TimeSpan.FromMilliseconds(150);
    private static readonly TimeSpan ProbePause = TimeSpan.FromSeconds(1);

    private readonly List<(TimeSpan Time, double Given)> _history = [];
    private double _given;
    private TimeSpan? _probedAt;
    private int _probeGear;

    public Gears Gears => gears;

    public int Gear { get; private set; }

    public TimeSpan ShiftedAt { get; private set; }

    /// <summary>What its flows would use in a higher gear; 0 if they have enough, and infinite for "as much as there is".</summary>
    public double Wanted { get; private set; }

    /// <summary>What it was promoted for, at most its rate.</summary>
    public double Expected { get; private set; }

    public double Rate => gears.RateOf(Gear).PerSecond;

    public bool WantsProbe { get; private set; }

    /// <summary>The gear whose rate it has now.</summary>
    public int Ceiling => Math.Max(Gear, _probeGear);

    public void Probe(int gear, TimeSpan now) => (_probeGear, _probedAt) = (gear, now);

    public int GearFor(double rate) =>
        (int)Math.Clamp(Math.Ceiling(Math.Log2(Math.Max(1, rate / gears.Base.PerSecond))), 0, gears.Count - 1);

    public void Shift(int gear, TimeSpan now)
    {
        if (gear > Gear)
        {
            _history.Clear();
            _history.Add((now, _given));
        }

        (_probeGear, Gear, ShiftedAt) = (gear < Gear ? 0 : _probeGear, gear, now);
        Expected = Math.Min(Rate, Wanted);
    }

    public void Follow(Load load, TimeSpan now)
    {
        Currency unit = gears.Base.Currency;
        double arriving = load.Sum(flow => flow.LeastArrivalRate[unit]);
        bool isReached = load.Sum(flow => flow.LatestRate[unit]) >= Reached * Rate;
        Performance.FlowDemand[] waiting =
        [
            .. load.Flows.Select(flow => flow.Demand).Where(flow => flow.WaitedFor(load.Id)),
        ];
        bool isBacklogged =
            waiting.Where(flow => !flow.BacklogShrinks).Sum(flow => flow.Held[unit]) > BacklogSeconds * Rate;
        _given += load.Spent[unit];
        _history.Add((now, _given));
        _history.RemoveRange(0, Math.Max(0, IndexBefore(Demotions[^1].Seconds, now)));
        Wanted =
            isReached && waiting.Any(flow => flow.IsClosedLoop) ? double.PositiveInfinity
            : (waiting.Length > 0 || _probeGear > 0) && arriving > Rate ? arriving
            : (isReached && isBacklogged) || (now - _probedAt < ProbePause && MeanRate(1, now) > Exceeded * Rate)
                ? 1.25 * Rate
            : 0;
        _probeGear = now - _probedAt < ProbeLength ? _probeGear : 0;
        WantsProbe =
            Gear < gears.Count - 1
            && !(now - _probedAt < ProbePause)
            && (Wanted > 0 || (isReached && waiting.Any(flow => flow.OfBucket(load.Id) is null)));
        foreach ((double seconds, double part) in Demotions)
        {
            if (
                MeanRate(seconds, now) is { } mean
                && GearFor(Math.Max(mean / part, Math.Max(arriving, Wanted))) is var enough
                && enough < Gear
            )
            {
                Shift(enough, now);
            }
        }
    }

    private int IndexBefore(double seconds, TimeSpan now) =>
        _history.FindLastIndex(past => (now - past.Time).TotalSeconds >= seconds);

    /// <summary>Null until that long after a shift up.</summary>
    private double? MeanRate(double seconds, TimeSpan now) =>
        IndexBefore(seconds, now) is >= 0 and var index
            ? (_given - _history[index].Given) / (now - _history[index].Time).TotalSeconds
            : null;
}
