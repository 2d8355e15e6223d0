namespace IOFlow.Policies.Performance;

/// <summary>
/// Sizes each device's window and splits it among the hosts in front of it (Storage Resource Pools, section 3.1.3).
/// It remembers from round to round.
/// </summary>
public sealed class DeviceWindows
{
    /// <summary>The time constant that stands for the paper's gamma.</summary>
    private const double SmoothingSeconds = 0.25;

    /// <summary>A host that gets 1% less than its due has its window widened by this many percent a second.</summary>
    private const double Gain = 8;

    /// <summary>Of the error in one round. Reports lag by up to two rounds, so from about 0.6 the windows would swing.</summary>
    private const double LargestStep = 0.5;

    /// <summary>A larger error comes from a change of demand, which the next split follows anyway.</summary>
    private const double LargestError = 0.5;

    private const double LargestCorrection = 4;
    private const double GoldenRatio = 0.6180339887498949;

    private readonly Dictionary<Site, double> _totals = [];
    private Dictionary<Site, Host> _hosts = [];
    private Dictionary<Site, Host> _before = [];
    private TimeSpan _now;
    private double _seconds;

    public void BeginRound(TimeSpan now) =>
        (_before, _hosts, _seconds, _now) = (_hosts, [], Math.Min(SmoothingSeconds, (now - _now).TotalSeconds), now);

    /// <summary>The windows, in nanoseconds, of the sites that should not have the planned one.</summary>
    public Dictionary<Site, double> Of(SharedDevice device, IReadOnlyDictionary<QueueLoad, double> entitled)
    {
        double used = entitled.Keys.Sum(load => load.Used);
        double least = Plan.MinimumDepth * MeanRequest(entitled.Keys);
        double planned = Math.Max(least, device.Model.Window.TotalNanoseconds);
        bool saturated = used > 0 && entitled.Keys.Any(load => double.IsInfinity(load.Demand));
        IGrouping<Site, QueueLoad>[] busy = [.. entitled.Keys.GroupBy(load => load.Site)];
        double total = device.Threshold is { } threshold
            ? Follow(device.Sites[0], threshold, planned, least, saturated ? used : null)
            : planned * busy.Length;
        if (!saturated || busy.Length < 2)
        {
            return busy.Where(_ => device.Threshold is not null)
                .ToDictionary(site => site.Key, _ => Math.Max(1, Math.Max(total / busy.Length, least)));
        }

        double Due(IEnumerable<QueueLoad> site) => site.Sum(load => entitled[load]);
        ILookup<bool, IGrouping<Site, QueueLoad>> limited = busy.ToLookup(site =>
            site.Any(load => entitled[load] < 0.999 * load.Demand)
        );

        // A host that gets all it asks has room to ask for more.
        Dictionary<Site, double> windows = limited[false]
            .ToDictionary(site => site.Key, site => Math.Max(planned, 2 * total * Due(site) / used));
        IGrouping<Site, QueueLoad>[] steady = [.. limited[true].Where(site => _before.ContainsKey(site.Key))];
        double delivered =
            steady.Sum(site => site.Sum(load => load.Used)) / Math.Max(1, steady.Sum(site => _before[site.Key].Due));
        foreach (IGrouping<Site, QueueLoad> site in limited[true])
        {
            double got = site.Sum(load => load.Used);
            Host host = _hosts[site.Key] = _before.TryGetValue(site.Key, out Host was)
                ? Corrected(was, got / Math.Max(1, was.Due * delivered)) with
                {
                    Due = Due(site),
                }
                : new Host(Due(site), 1, _hosts.Count * GoldenRatio % 1);

            // A stage rounds its window up to whole requests. Taking off part of one, by turns, keeps the mean exact.
            windows[site.Key] = Math.Max(
                1,
                (total * host.Due / used * host.Correction) - (MeanRequest(site) * host.Dither)
            );
        }

        return windows;
    }

    private static double MeanRequest(IEnumerable<QueueLoad> loads) =>
        loads.Sum(load => load.Used) / Math.Max(1, loads.Sum(load => load.Requests));

    // Equation 4. By Little's law its Q / Lat is the throughput, which every report has, while few have latencies.
    private double Follow(Site key, TimeSpan threshold, double planned, double least, double? throughput)
    {
        double total = _totals.GetValueOrDefault(key, planned);
        double gamma = 1 - Math.Exp(-_seconds / SmoothingSeconds);
        double wanted = throughput is { } used ? used * threshold.TotalSeconds : total;
        return _totals[key] = Math.Max(least, ((1 - gamma) * total) + (gamma * wanted));
    }

    // Equal windows do not give equal rates to hosts whose paths to the device differ.
    private Host Corrected(Host host, double partOfDue) =>
        host with
        {
            Correction = Math.Clamp(
                host.Correction
                    * Math.Exp(
                        Math.Min(Gain * _seconds, LargestStep) * Math.Clamp(1 - partOfDue, -LargestError, LargestError)
                    ),
                1 / LargestCorrection,
                LargestCorrection
            ),
            Dither = (host.Dither + GoldenRatio) % 1,
        };

    private readonly record struct Host(double Due, double Correction, double Dither);
}
