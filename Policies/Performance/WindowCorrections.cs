namespace IOFlow.Policies.Performance;

/// <summary>
/// By Little's law a host's rate is its window over its latency, which differs with its path and its requests. So its
/// window is scaled by its latency against the others', and by what it is owed after chance has had its effect.
/// </summary>
internal sealed class WindowCorrections
{
    /// <summary>A host's latency is averaged over about this many requests, or this long if they are few.</summary>
    private const double Samples = 400;
    private const double LongestAverageSeconds = 1;

    /// <summary>So that a host whose own link is full neither gets all the window nor narrows the others'.</summary>
    private const double LongestPath = 4;
    private const double ShortestPath = 0.75;

    /// <summary>Hosts report at different moments, so they are compared only when nothing has jumped for this long.</summary>
    private const double LatencyCalmSeconds = 0.06;
    private const double PartCalmSeconds = 0.2;

    /// <summary>A second. With more, chance has no effect to speak of.</summary>
    private const double FewRequests = 5000;
    private const double RepaymentSeconds = 0.3;
    private const double MostRepaid = 0.3;

    /// <summary>More than is repaid at once, or a small host's runs of luck would be forgiven.</summary>
    private const double MostOwed = 0.5;

    private Dictionary<Site, Host> _hosts = [];
    private Dictionary<Site, Host> _before = [];
    private double _seconds;

    public void BeginRound(double seconds) => (_before, _hosts, _seconds) = (_hosts, [], seconds);

    /// <param name="hosts">Those that want more than they are due.</param>
    public Dictionary<Site, double> Of(
        IGrouping<Site, QueueLoad>[] hosts,
        IReadOnlyDictionary<QueueLoad, double> entitled
    )
    {
        QueueLoad[] all = [.. hosts.SelectMany(host => host)];
        double latency = LatencyOf(all);
        (double allDue, double allUsed) = (Math.Max(1, all.Sum(load => entitled[load])), all.Sum(load => load.Used));
        foreach (IGrouping<Site, QueueLoad> loads in hosts)
        {
            Host host = _before.GetValueOrDefault(loads.Key) ?? new Host();
            double due = loads.Sum(load => entitled[load]) / allDue;
            double requests = loads.Sum(load => load.Requests);
            host.Latency = host.Latency.Then(latency, jump: 2, _seconds);
            host.Part = host.Part.Then(due, jump: 1.5, _seconds);
            if (host.Latency.CalmSeconds > LatencyCalmSeconds)
            {
                host.Path +=
                    Math.Min(1, Math.Max(requests / Samples, requests > 0 ? 1 / LongestAverageSeconds : 0) * _seconds)
                    * ((LatencyOf(loads) / latency) - host.Path);
            }

            double shortfall = ((due * allUsed) - loads.Sum(load => load.Used)) / (due * allDue);
            host.Owed =
                host.Part.CalmSeconds > PartCalmSeconds && requests < FewRequests
                    ? Math.Clamp(host.Owed + (shortfall * _seconds / RepaymentSeconds), -MostOwed, MostOwed)
                    : 0;
            _hosts[loads.Key] = host;
        }

        double usual = Math.Clamp(
            hosts.Select(host => _hosts[host.Key].Path).DefaultIfEmpty().Min() / ShortestPath,
            1e-3,
            1
        );
        double Factor(Host host) =>
            Math.Clamp(host.Path / usual, ShortestPath, LongestPath)
            * (1 + Math.Clamp(host.Owed, -MostRepaid, MostRepaid));
        return hosts.ToDictionary(host => host.Key, host => Factor(_hosts[host.Key]));
    }

    private static double LatencyOf(IEnumerable<QueueLoad> loads) =>
        loads.Sum(load => load.InFlight) / Math.Max(1, loads.Sum(load => load.Used));

    /// <summary>A value, and the time since it last moved by a large factor.</summary>
    private readonly record struct Watched(double Value, double CalmSeconds)
    {
        public Watched Then(double next, double jump, double seconds) =>
            new(next, next < jump * Value && Value < jump * next ? CalmSeconds + seconds : 0);
    }

    private sealed class Host
    {
        public double Path { get; set; } = 1;

        public double Owed { get; set; }

        public Watched Latency { get; set; }

        public Watched Part { get; set; }
    }
}
