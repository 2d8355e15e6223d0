namespace IOFlow.Policies.Performance;

/// <summary>A site's part of a device's window.</summary>
/// <param name="MayPause">It is less than one request, which the stage keeps by pausing between them.</param>
public readonly record struct Window(double Nanoseconds, bool MayPause = false);

/// <summary>
/// Sizes each device's window and splits it among the hosts in front of it (Storage Resource Pools, section 3.1.3).
/// It remembers from round to round.
/// </summary>
public sealed class DeviceWindows
{
    /// <summary>The time constant that stands for the paper's gamma.</summary>
    private const double SmoothingSeconds = 0.25;

    /// <summary>If its slave dies, a host is left with what it has.</summary>
    private const double LeastPartOfARequest = 0.125;
    private const double LeastWindows = 2;

    /// <summary>A host with less than one request in flight must pause, so the sum grows until the smallest has this many.</summary>
    private const double SmallestWindow = 2;
    private const double MostWidening = 4;

    /// <summary>A capacity is averaged over about this many requests, unless it moves by more than the noise.</summary>
    private const double Samples = 1000;
    private const double Noise = 0.4;

    private readonly Dictionary<(Site First, bool IsWidening), double> _totals = [];
    private readonly Dictionary<Site, double> _capacities = [];
    private readonly WindowCorrections _corrections = new();
    private TimeSpan _now;
    private double _seconds;

    public void BeginRound(TimeSpan now)
    {
        (_seconds, _now) = (Math.Min(SmoothingSeconds, (now - _now).TotalSeconds), now);
        _corrections.BeginRound(_seconds);
    }

    /// <summary>The device time a second that there is to divide. Disks complete too few requests to show it in one report.</summary>
    public double CapacityOf(SharedDevice device, IReadOnlyList<QueueLoad> loads)
    {
        double used = loads.Sum(load => load.Used);
        double before = _capacities.GetValueOrDefault(device.Sites[0]);
        double trust =
            Math.Abs(used - before) >= Noise * before
                ? 1
                : Math.Min(1, loads.Sum(load => load.Requests) * before / used * _seconds / Samples);
        return _capacities[device.Sites[0]] = before + (trust * (used - before));
    }

    /// <summary>The windows of the sites that should not have the planned one.</summary>
    public Dictionary<Site, Window> Of(SharedDevice device, IReadOnlyDictionary<QueueLoad, double> entitled)
    {
        double used = entitled.Keys.Sum(load => load.Used);
        double request = MeanRequest(entitled.Keys);
        double least = Plan.MinimumDepth * request;
        double planned = Math.Max(
            device.Model.Window.TotalNanoseconds,
            Math.Max(least, device.Model.Parallelism * request)
        );
        bool saturated = used > 0 && entitled.Keys.Any(load => double.IsInfinity(load.Demand));
        IGrouping<Site, QueueLoad>[] busy = [.. entitled.Keys.GroupBy(load => load.Site)];
        double total = device.Threshold is { } threshold
            ? Math.Max(least, Follow(device, planned, saturated ? used * threshold.TotalSeconds : null))
            : planned * busy.Length;
        if (!saturated || busy.Length < 2)
        {
            return busy.Where(_ => device.Threshold is not null)
                .ToDictionary(site => site.Key, _ => new Window(Math.Max(1, Math.Max(total / busy.Length, least))));
        }

        double all = entitled.Values.Sum();
        double Part(IEnumerable<QueueLoad> site) => site.Sum(load => entitled[load]) / all;
        ILookup<bool, IGrouping<Site, QueueLoad>> limited = busy.ToLookup(site =>
            site.Any(load => entitled[load] < 0.999 * load.Demand)
        );
        if (device.Threshold is null)
        {
            // A host that is too shallow for a wider window stops being limited by it, and so stops the widening.
            double Needed(IGrouping<Site, QueueLoad> site) =>
                Math.Min(
                    SmallestWindow * MeanRequest(site) / Math.Max(1e-9, Part(site)),
                    Math.Max(MostWidening * total, Plan.MinimumDepth * MeanRequest(site))
                );
            double widening = limited[true].Count() > 1 ? Math.Max(1, limited[true].Max(Needed) / total) : 1;
            total *= Follow(device, 1, Scale(device, entitled, widening, Math.Min(1, LeastWindows * planned / total)));
        }

        // A host that gets all it asks has room to ask for more.
        Dictionary<Site, double> corrections = _corrections.Of([.. limited[true]], entitled);
        return busy.ToDictionary(
            site => site.Key,
            site =>
                corrections.TryGetValue(site.Key, out double correction)
                    ? Limited(site, total * Part(site) * correction)
                    : new Window(Math.Max(planned, 2 * total * Part(site)))
        );
    }

    // A pause ends on a timer's tick, which is too coarse for a floor.
    private static Window Limited(IGrouping<Site, QueueLoad> site, double nanoseconds) =>
        new(
            Math.Max(Math.Max(1, LeastPartOfARequest * MeanRequest(site)), nanoseconds),
            nanoseconds < MeanRequest(site) && site.All(load => load.Floor == 0)
        );

    private static double MeanRequest(IEnumerable<QueueLoad> loads) =>
        loads.Sum(load => load.Used) / Math.Max(1, loads.Sum(load => load.Requests));

    // A queue that is below its floor, and always has requests in the device, may be too shallow for the latency. The sum
    // then shrinks for as long as the device stays full, and stays so while that floor is only just met. Null to stay.
    private double? Scale(
        SharedDevice device,
        IReadOnlyDictionary<QueueLoad, double> entitled,
        double widest,
        double narrowest
    )
    {
        bool full = !device.Model.Share.Capacity.IsZero && entitled.Keys.Sum(load => load.LatestUsed) > 0.95e9;
        QueueLoad[] near =
        [
            .. entitled.Keys.Where(load =>
                full && load.Used < 1.25 * load.Floor && load.InFlight > 2 * MeanRequest([load])
            ),
        ];
        return near.Any(load => load.Used < load.Floor && !double.IsInfinity(load.Demand)) ? narrowest
            : near.Length > 0 && _totals.GetValueOrDefault((device.Sites[0], true), 1) < 1 ? null
            : widest;
    }

    // Equation 4. By Little's law its Q / Lat is the throughput, which every report has, while few have latencies.
    private double Follow(SharedDevice device, double first, double? wanted)
    {
        (Site, bool) key = (device.Sites[0], device.Threshold is null);
        double value = _totals.GetValueOrDefault(key, first);
        double gamma = 1 - Math.Exp(-_seconds / SmoothingSeconds);
        return _totals[key] = value + (gamma * ((wanted ?? value) - value));
    }
}
