using IOFlow.Policies.Discovery;
using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;

namespace IOFlow.Policies.Admission;

/// <summary>
/// Admission over every edge of a flow's paths (IOFlow, section 4.1): its devices, and the links from its VMs' hosts.
/// A floor counts whole on each edge that its IO can cross; one in device time, on no link.
/// </summary>
public sealed class PathAdmission
{
    private const double Whole = FloorAdmission.Whole;

    private readonly Plan _plan;
    private readonly ILookup<string, string> _hostsOfVms;
    private readonly FloorAdmission _floors;
    private readonly string[] _clients;
    private readonly ILookup<Hop, (Policy Policy, double BytesPerSecond)> _onLinks;
    private readonly Dictionary<string, Hop[]> _unavoidable = [];

    /// <param name="hostsOfVms">By identity, where VMs run or have lately done IO.</param>
    public PathAdmission(Plan plan, ILookup<string, string> hostsOfVms)
    {
        (_plan, _hostsOfVms) = (plan, hostsOfVms);
        Func<Policy, int> declared = FloorAdmission.DeclaredCopies(plan.Set);
        _floors = new FloorAdmission(plan.Set, policy => Math.Max(declared(policy), plan.CopiesOf(policy)));
        _clients =
        [
            .. plan.Sites.Keys.Where(site => site.Role == SiteRole.Client).Select(site => site.Host).Distinct(),
        ];
        double ioBytes = Share.BytesPerIo(plan.Set.NormalizationBytes);
        _onLinks = (plan.Network.Nodes.Any() ? Crossings().Concat(CrossingsOfUnknownVms()).Distinct() : []).ToLookup(
            crossing => crossing.Hop,
            crossing =>
                (
                    crossing.Policy,
                    crossing.Policy.Min!.Value.PerSecond * new Rates(ioBytes, 1)[crossing.Policy.Min.Value.Currency]
                )
        );
    }

    /// <summary>The part of the capacity that floors reserve; 0 if none is known.</summary>
    public double Reserved(StorageDevice device) => _floors.Reserved(device.Shares);

    /// <inheritdoc cref="Reserved(StorageDevice)"/>
    public double Reserved(Hop hop) => _onLinks[hop].Sum(floor => floor.BytesPerSecond) / hop.Link.BytesPerSecond;

    /// <summary>
    /// An error for each edge whose floors do not fit; but only a warning if they take no more of it than those in
    /// force, so that a migration or a slower device never blocks an unrelated change.
    /// </summary>
    /// <param name="running">On the same topology.</param>
    public IEnumerable<Problem> Problems(PathAdmission running)
    {
        Dictionary<string, double> before = running
            ._plan.Storage.Devices.GroupBy(device => device.Name)
            .ToDictionary(alike => alike.Key, alike => alike.Max(running.Reserved));
        IEnumerable<Problem> devices =
            from device in _plan.Storage.Devices
            where Reserved(device) > Whole
            let edge = device.Shares is [{ } only] ? $"share '{only.Name}'" : $"device '{device.Name}'"
            select Describe(
                _floors.Shortfall(device.Shares, edge),
                Reserved(device) > before.GetValueOrDefault(device.Name) * Whole
            );
        IEnumerable<Problem> links =
            from hop in _onLinks.Select(floors => floors.Key)
            where Reserved(hop) > Whole
            select Describe(Shortfall(hop), Reserved(hop) > running.Reserved(hop) * Whole);
        return devices.Concat(links);
    }

    private static Hop[] Directions(Hop hop, Operations operations) =>
        [
            .. operations.HasFlag(Operations.Write) ? [hop] : Array.Empty<Hop>(),
            .. operations.HasFlag(Operations.Read) ? [hop.Reversed] : Array.Empty<Hop>(),
        ];

    private static Problem Describe((Policy Culprit, string Text) shortfall, bool refused) =>
        new(
            shortfall.Culprit.Position,
            refused ? $"'{shortfall.Culprit.Name}' is not admitted: {shortfall.Text}" : shortfall.Text,
            IsWarning: !refused
        );

    private (Policy, string) Shortfall(Hop hop)
    {
        (double capacity, double sum) = (hop.Link.BytesPerSecond, 0);
        Policy culprit = _onLinks[hop]
            .OrderBy(floor => (floor.Policy.Position.Line, floor.Policy.Position.Column))
            .First(floor => (sum += floor.BytesPerSecond) > capacity)
            .Policy;
        return (
            culprit,
            FloorAdmission.Shortfall($"the link {hop}", new Rate(Currency.Bytes, capacity), Reserved(hop))
        );
    }

    // A pool's floor covers those under it. With 'per', each queue has a floor of its own.
    private IEnumerable<(Hop Hop, Policy Policy, ulong Copy)> Crossings() =>
        from site in _plan.Sites
        from rule in site.Value.Rules.Values
        where site.Key.Role != SiteRole.Network && !rule.IsCap && _plan.PoliciesByQueue.ContainsKey(rule.Target)
        let policy = _plan.PoliciesByQueue[rule.Target]
        let owner = OwnerOf(policy)
        where
            owner is not null
            && (owner.Per == Per.Policy || (rule.Vm.Length > 0 && !_plan.SpareCopies.Contains(rule.Target)))
        from server in _plan.Storage.ServersOf(site.Value.Share)
        from hop in Path(site.Key, rule, server)
        from direction in Directions(hop, rule.Operations)
        select (direction, owner, owner.Per == Per.Policy ? 0 : rule.Target);

    // A name that fits no VM yet has no rule.
    private IEnumerable<(Hop Hop, Policy Policy, ulong Copy)> CrossingsOfUnknownVms()
    {
        HashSet<string> ruled =
        [
            .. _plan
                .Sites.Values.SelectMany(site => site.Rules.Values)
                .Select(rule => _plan.PoliciesByQueue.GetValueOrDefault(rule.Target)?.Name)
                .OfType<string>(),
        ];
        return from policy in _plan.Set.Policies
               where !ruled.Contains(policy.Name)
               let owner = OwnerOf(policy)
               where owner is not null
               from selector in policy.Match
               from share in _plan.Shares
               where selector.MatchesShare(share.Name, share.Path)
               from hop in _plan.Storage.ServersOf(share).SelectMany(Unavoidable)
               from direction in Directions(hop, selector.Operations)
               select (direction, owner, 0UL);
    }

    private Policy? OwnerOf(Policy policy) => _plan.Tree.PathOf(policy).LastOrDefault(each => each.Min is not null);

    private IEnumerable<Hop> Path(Site site, Rule rule, string server)
    {
        bool IsSource(string host) =>
            site.Role == SiteRole.Client
                ? host == site.Host
                : site.Role == SiteRole.Server && (rule.Host.Length == 0 || NamePattern.Covers(rule.Host, host));
        IEnumerable<string> hosts = rule.Vm.Length == 0 ? _clients : _hostsOfVms[rule.Vm];
        return hosts.Any() ? hosts.Where(IsSource).SelectMany(host => _plan.Network.Between(host, server))
            : site.Role == SiteRole.Guest || rule.Host == HostDirectory.OwnHost ? []
            : Unavoidable(server);
    }

    // For IO that may start anywhere: the links that every host's path crosses, or else the server's own.
    private Hop[] Unavoidable(string server)
    {
        if (!_unavoidable.TryGetValue(server, out Hop[]? hops))
        {
            IEnumerable<Hop>[] paths =
            [
                .. _clients.Select(host => _plan.Network.Between(host, server)).Where(path => path.Count > 0),
            ];
            _unavoidable[server] = hops = [
                .. paths.Length > 0 ? paths.Aggregate(Enumerable.Intersect) : _plan.Network.Into(server),
            ];
        }

        return hops;
    }
}
