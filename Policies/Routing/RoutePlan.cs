using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;

namespace IOFlow.Policies.Routing;

/// <summary>
/// Places each route's hops (IOFlow, section 4.2): at the client stage if it has the scanner and those before it, and
/// otherwise at the server stage. A site with a rule for a scanner that it lacks fails those scans.
/// </summary>
public sealed class RoutePlan
{
    private readonly Resolution _resolution;
    private readonly Census _census;
    private readonly HopOrder _order;
    private readonly ILookup<string, Site> _byShare;
    private readonly Need[] _needs;
    private readonly ILookup<Site, Need> _needsAt;

    internal RoutePlan(PolicySet set, PoolTree tree, Resolution resolution, Census census)
    {
        (_resolution, _census, _order) = (resolution, census, new HopOrder(set.Policies));
        _byShare = resolution.Shares.ToLookup(
            site => site.Value.Name,
            site => site.Key,
            StringComparer.OrdinalIgnoreCase
        );
        _needs =
        [
            .. from policy in _order.Hops.Count > 0 ? set.Policies : []
            where policy.Match.Count > 0
            from source in tree.PathOf(policy)
            from hop in source.Route
            select new Need(policy.Match, source, hop),
        ];
        _needsAt = (from need in _needs from site in resolution.SitesFor(need.Match) select (site, need)).ToLookup(
            pair => pair.site,
            pair => pair.need
        );
        Key = string.Join(
            '\n',
            _needs.Select(need => $"{need.Hop} {need.Terms} {CanonicalForm.KeyOf(need.Match)}").Concat(_order.Hops)
        );
    }

    /// <summary>The same for two plans that route the same IO alike; empty if none is routed.</summary>
    public string Key { get; }

    public bool Reaches(Site site) => _needsAt.Contains(site);

    public bool Offers(Site site, string hop) => ScannersAt(site).Hops.Contains(hop);

    /// <summary>An error for each route that some IO could not take, and a warning where only IO with no client stage could not.</summary>
    public IEnumerable<Problem> Problems()
    {
        string[] offered =
        [
            .. _census.Scanners.Values.SelectMany(stage => stage.Hops).Distinct().Order(StringComparer.Ordinal),
        ];
        ILookup<(string Policy, string Hop), Site> sites = (
            from site in _needsAt
            from need in site
            select (need, site.Key)
        ).ToLookup(pair => (pair.need.Source.Name, pair.need.Hop), pair => pair.Key);
        foreach (Need need in _needs.DistinctBy(need => (need.Source.Name, need.Hop)))
        {
            string routes = $"'{need.Source.Name}' routes to '{need.Hop}'";
            Site[] lacking = [.. sites[(need.Source.Name, need.Hop)].Where(site => !CanTake(site, need.Hop))];
            if (!offered.Contains(need.Hop))
            {
                string hint = offered.Length > 0 ? Suggestion.For(need.Hop, offered) : "start one with --scanner";
                yield return new Problem(
                    need.Source.Position,
                    $"{routes}, and no slave has a scanner of that name; {hint}"
                );
            }
            else if (lacking.FirstOrDefault(site => !IsCovered(site, need.Hop)) is { } site)
            {
                string cause = Offers(site, need.Hop)
                    ? "has it only ahead of a scanner that must come first"
                    : "has no such scanner on its path";
                yield return new Problem(
                    need.Source.Position,
                    $"{routes}, and IO from {site.Host} to share '{_resolution.Shares[site].Name}' {cause}; give a slave there --scanner, or narrow the match with 'shares' or 'hosts'"
                );
            }
            else if (lacking.FirstOrDefault(site => site.Role == SiteRole.Server) is { } server)
            {
                yield return new Problem(
                    need.Source.Position,
                    $"{routes}, which {server.Host} lacks, so routed IO that no client stage has scanned {(need.Source.AllowsUnscanned ? "waits there for the hold limit" : "is denied there")}",
                    IsWarning: true
                );
            }
        }
    }

    /// <summary>Their targets are for the caller to fill in.</summary>
    internal IEnumerable<(Site Site, Rule Rule)> Rules()
    {
        IEnumerable<(Site, Rule)> matched =
            from need in _needs
            from each in _resolution.RulesFor(need.Match, Per.Policy, Rule.Everything)
            let operations = each.Rule.Operations.HasFlag(Operations.Create)
                ? each.Rule.Operations | Operations.Read
                : each.Rule.Operations
            select (
                each.Site,
                Placed(each.Site, each.Rule with { Operations = operations & Operations.Default }, need.Hop, need.Terms)
            );
        IEnumerable<(Site, Rule)> misses =
            from site in _needsAt
            from need in site.DistinctBy(need => (need.Hop, need.Terms))
            where !IsLeftToServer(site.Key, need.Hop)
            select (site.Key, Placed(site.Key, Rule.Everything, need.Hop, need.Terms | RouteTerms.ForRuleMisses));
        return matched
            .Concat(misses)
            .Concat(_needsAt.SelectMany(site => Exceptions(site.Key).Select(rule => (site.Key, rule))));
    }

    private Rule Placed(Site site, Rule rule, string hop, RouteTerms terms) =>
        IsLeftToServer(site, hop)
            ? rule with
            {
                Route = new Route("", RouteTerms.ContinuesBelow),
            }
            : rule with
            {
                Rank = (ulong)_order.Hops.IndexOf(hop),
                Route = new Route(hop, terms),
            };

    // A server leaves a hop to a host only once that has acknowledged these routes, so no change opens a gap.
    private IEnumerable<Rule> Exceptions(Site site)
    {
        Site[] clients = [.. site.Role == SiteRole.Server ? Others(site, SiteRole.Client) : []];
        IEnumerable<Rule> exempt =
            from each in clients.Append(site)
            from account in ScannersAt(each).Accounts
            let host = site.Role != SiteRole.Server ? ""
            : each == site ? HostDirectory.OwnHost
            : each.Host
            select Rule.Everything with
            {
                Vm = account,
                Host = host,
                Route = new Route("", RouteTerms.Exempt),
            };
        IEnumerable<Rule> taken =
            from host in clients.GroupBy(client => client.Host)
            from hop in _order.Hops
            where host.All(client => Takes(client, hop) && ScannersAt(client).RoutesKey == Key)
            select Rule.Everything with
            {
                Host = host.Key,
                Route = new Route(hop, RouteTerms.TakenUpstream),
            };
        return exempt.Concat(taken);
    }

    private Scanners ScannersAt(Site site) =>
        _census.Scanners.GetValueOrDefault((site.Host, site.Stage), Scanners.None);

    private IEnumerable<Site> Others(Site site, SiteRole role) =>
        _byShare[_resolution.Shares[site].Name].Where(other => other.Role == role);

    private bool Takes(Site site, string hop) =>
        Offers(site, hop)
        && (
            site.Role != SiteRole.Client
            || _order
                .Before(hop)
                .All(earlier => Offers(site, earlier) || !_needsAt[site].Any(need => need.Hop == earlier))
        );

    private bool IsLeftToServer(Site site, string hop) =>
        site.Role == SiteRole.Client
        && !Takes(site, hop)
        && Others(site, SiteRole.Server).ToArray() is [_, ..] servers
        && servers.All(server => Offers(server, hop));

    private bool CanTake(Site site, string hop) => Takes(site, hop) || IsLeftToServer(site, hop);

    private bool IsCovered(Site site, string hop) =>
        site.Role == SiteRole.Server && Others(site, SiteRole.Client).Any(client => Offers(client, hop));

    /// <param name="Source">The policy whose route has the hop: the one that matches, or an ancestor.</param>
    private sealed record Need(IReadOnlyList<Selector> Match, Policy Source, string Hop)
    {
        public RouteTerms Terms => Source.AllowsUnscanned ? RouteTerms.AllowsUnscanned : RouteTerms.None;
    }
}
