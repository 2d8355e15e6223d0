using IOFlow.Policies.Language;

namespace IOFlow.Policies.Elastic;

/// <summary>
/// One budget's gear (IOTune, Algorithm 3). It goes straight up to the gear that the demand needs, and down only when
/// the lower gear has had room to spare for a while; the paper's rule flaps near the top of a gear.
/// </summary>
internal sealed class Gearbox(Gears gears)
{
    /// <summary>Flows that get this part of the gear's rate are held back by it, and not by a slice or the device.</summary>
    private const double Reached = 0.8;

    /// <summary>A backlog that takes this long to serve is no chance.</summary>
    private const double BacklogSeconds = 0.1;

    /// <summary>A lower gear is taken if the mean rate over one of these spans is under this part of it.</summary>
    private static readonly (double Seconds, double Part)[] Demotions = [(1, 0.6), (4, 0.9)];

    private readonly List<(TimeSpan Time, double Given)> _history = [];
    private double _given;

    public Gears Gears => gears;

    public int Gear { get; private set; }

    public TimeSpan ShiftedAt { get; private set; }

    /// <summary>What its flows would use in a higher gear; 0 if they have enough, and infinite for "as much as there is".</summary>
    public double Wanted { get; private set; }

    /// <summary>What it was promoted for, at most its rate.</summary>
    public double Expected { get; private set; }

    public double Rate => gears.RateOf(Gear).PerSecond;

    public int GearFor(double rate) =>
        (int)Math.Clamp(Math.Ceiling(Math.Log2(Math.Max(1, rate / gears.Base.PerSecond))), 0, gears.Count - 1);

    public void Shift(int gear, TimeSpan now)
    {
        if (gear > Gear)
        {
            _history.Clear();
            _history.Add((now, _given));
        }

        (Gear, ShiftedAt) = (gear, now);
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
        Wanted =
            isReached && waiting.Any(flow => flow.IsClosedLoop) ? double.PositiveInfinity
            : waiting.Length > 0 && arriving > Rate ? arriving
            : isReached && isBacklogged ? 1.25 * Rate
            : 0;
        _given += load.Spent[unit];
        _history.Add((now, _given));
        _history.RemoveRange(
            0,
            Math.Max(0, _history.FindLastIndex(past => (now - past.Time).TotalSeconds >= Demotions[^1].Seconds))
        );
        foreach ((double seconds, double part) in Demotions)
        {
            if (_history.FindLastIndex(past => (now - past.Time).TotalSeconds >= seconds) is >= 0 and var index)
            {
                double mean = (_given - _history[index].Given) / (now - _history[index].Time).TotalSeconds;
                int enough = GearFor(Math.Max(mean / part, Math.Max(arriving, Wanted)));
                if (enough < Gear)
                {
                    Shift(enough, now);
                }
            }
        }
    }
}
