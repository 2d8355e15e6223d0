using System.Collections.Frozen;
using IOFlow.Policies.Discovery;
using IOFlow.Policies.Language;

namespace IOFlow.Policies.Performance;

/// <summary>Name resolution (IOFlow, section 3.3.1): from {VMs, operations, files, shares} to each site's rules.</summary>
public sealed class Resolution
{
    private static readonly string[] Any = [""];

    private readonly PolicySet _set;
    private readonly Site[] _sites;
    private readonly HostDirectory _hosts;
    private readonly ILookup<string, Site> _homes;
    private readonly ILookup<string, string> _disks;

    public Resolution(PolicySet set, IEnumerable<Site> sites, Census census)
    {
        _set = set;
        Vms = new VmDirectory(set, census);
        Users = new UserDirectory(set, census);
        _hosts = new HostDirectory(census);
        _disks = census.DiskNames.ToLookup(disk => disk.Identity, disk => disk.Name);
        ILookup<bool, Site> forPackets = sites.ToLookup(site => site.Role == SiteRole.Network);
        NetworkSites = [.. forPackets[true]];
        Dictionary<Site, Share> found = forPackets[false].ToDictionary(site => site, ShareOf);
        Share[] shares =
        [
            .. set.Shares.Concat(found.Values).DistinctBy(share => share.Name, StringComparer.OrdinalIgnoreCase),
        ];
        Storage = new Storage(
            shares,
            found.ToLookup(site => site.Value.Name, site => site.Key, StringComparer.OrdinalIgnoreCase),
            census,
            set.NormalizationBytes
        );
        Network = new Network(census.Topology.Links);
        Shares = found.ToDictionary(
            site => site.Key,
            site => Storage[site.Value.Name] with { Name = site.Value.Name, Path = site.Value.Path }
        );
        _sites = [.. Shares.Keys, .. NetworkSites];
        AllShares = [.. shares.Select(share => Storage[share.Name])];
        ILookup<string, Site> byLocation = Shares.Keys.ToLookup(
            site => $"{site.Host}\n{site.Location}",
            StringComparer.OrdinalIgnoreCase
        );
        _homes = (
            from disk in census.Disks
            from site in byLocation[$"{disk.Host}\n{disk.Location}"]
            select (Vm: census.IdentityOf(disk.Vm), site)
        ).ToLookup(home => home.Vm, home => home.site);
    }

    public VmDirectory Vms { get; }

    public UserDirectory Users { get; }

    public Storage Storage { get; }

    public Network Network { get; }

    /// <summary>For all sites but those of network stages.</summary>
    public IReadOnlyDictionary<Site, Share> Shares { get; }

    public IReadOnlyList<Site> NetworkSites { get; }

    /// <summary>Those declared and those found.</summary>
    public IReadOnlyList<Share> AllShares { get; }

    /// <summary>Warnings for the VMs, users, hosts and shares that selectors name, and that nobody has seen.</summary>
    /// <param name="file">The file that the plan's policy set came from, for its line numbers.</param>
    public IEnumerable<Problem> UnmatchedSelectors(PolicySet file) =>
        from owner in file.Selectors
        let selector = owner.Selector
        where !selector.NamesNobody || selector.Hosts.Count + selector.Shares.Count > 0
        from unmatched in selector
            .Vms.Where(vm => !NameRange.Expand(vm).SelectMany(Vms.Matching).Any(Vms.Exists))
            .Select(vm => $"'{vm}' matches no VM")
            .Concat(
                selector
                    .Users.Where(user => !Users.Matching(user).Any(Users.HasSeen))
                    .Select(user => $"'{user}' matches no user")
            )
            .Concat(
                selector
                    .Hosts.Where(host => !NameRange.Expand(host).Any(_hosts.CanMatch))
                    .Select(host => $"'{host}' matches no host")
            )
            .Concat(
                selector
                    .Shares.Where(share => !Shares.Keys.Any(site => Fits(selector with { Shares = [share] }, site)))
                    .Select(share => $"'{share}' matches no share")
            )
        select new Problem(owner.Position, $"{unmatched} now", IsWarning: true);

    /// <summary>Warnings for the policies and caps whose packets no stage sees.</summary>
    public IEnumerable<Problem> UnseenPackets(PolicySet file) =>
        [
            .. file
                .Policies.Where(policy => policy.IsNetwork)
                .SelectMany(policy => WithoutNetworkStage(policy.Match, policy.Per, policy.Position)),
            .. file.Caps.SelectMany(cap => WithoutNetworkStage(cap.Match, Per.Policy, cap.Position)),
        ];

    /// <summary>Site by site. With <c>per</c>, each VM or each known disk gets rules of its own, and their owner names it.</summary>
    public IEnumerable<(Site Site, Owner Owner, Rule Rule)> RulesFor(
        IReadOnlyList<Selector> match,
        Per per,
        Rule template
    )
    {
        foreach (Site site in _sites)
        {
            foreach (Selector selector in match)
            {
                foreach (string host in Reaches(selector, site, per) ? _hosts.PatternsAt(site, selector) : [])
                {
                    foreach ((Owner owner, Rule rule) in RulesFor(selector, per, host, template))
                    {
                        yield return (site, owner, rule);
                    }
                }
            }
        }
    }

    /// <summary>Those at which a match has rules, or will have once a VM fits it.</summary>
    public IEnumerable<Site> SitesFor(IReadOnlyList<Selector> match) =>
        Shares.Keys.Where(site =>
            match.Any(selector => Reaches(selector, site) && _hosts.PatternsAt(site, selector).Any())
        );

    /// <summary>Those of the sites that hold these VMs' disks. On Windows every volume and share is a site, and a VM uses few.</summary>
    public IReadOnlySet<Site> HomesOf(IEnumerable<string> identities, IEnumerable<Site> among) =>
        _homes.Count > 0 && identities.All(Identity.IsVm)
            ? among.Intersect(identities.SelectMany(vm => _homes[vm])).ToHashSet()
            : FrozenSet<Site>.Empty;

    private static IReadOnlyList<string> OrAny(IReadOnlyList<string> patterns) => patterns.Count > 0 ? patterns : Any;

    // Loops, since a query of this depth costs more than all else that a plan does for a rule.
    private IEnumerable<(Owner, Rule)> RulesFor(Selector selector, Per per, string host, Rule template)
    {
        ConnectionPattern?[] connections = selector.Network is { } network ? [.. network.Patterns] : [null];
        (IReadOnlyList<string> files, IReadOnlyList<string> named) = (OrAny(selector.Files), OrAny(selector.Disks));
        foreach (string vm in per != Per.Policy && selector.NamesNobody ? Vms.All.Append("") : IdentitiesOf(selector))
        {
            // A disk that has not been seen yet goes with the VM's other files.
            IReadOnlyList<string> disks = per == Per.Disk ? [.. named, .. KnownDisks(selector, vm)] : named;
            for (int file = 0; file < files.Count; file++)
            {
                for (int disk = 0; disk < disks.Count; disk++)
                {
                    foreach (ConnectionPattern? connection in connections)
                    {
                        yield return (
                            new Owner(per == Per.Policy ? "" : vm, disk < named.Count ? "" : disks[disk]),
                            template with
                            {
                                Operations = selector.Operations,
                                Vm = vm,
                                File = files[file],
                                Disk = disks[disk],
                                Host = host,
                                Connection = connection,
                            }
                        );
                    }
                }
            }
        }
    }

    private IEnumerable<Problem> WithoutNetworkStage(IReadOnlyList<Selector> match, Per per, Position position) =>
        from device in match
            .Where(selector => selector.Network is not null)
            .Select(selector => selector.NetworkDevice(per))
            .Distinct()
        where !NetworkSites.Any(site => site.Share == device)
        select new Problem(
            position,
            $"no {device} has a network stage now, so this matches no packet",
            IsWarning: true
        );

    private IEnumerable<string> KnownDisks(Selector selector, string vm) =>
        _disks[vm]
            .Where(disk =>
                selector.Disks.Count == 0 || selector.Disks.Any(pattern => NamePattern.Covers(pattern, disk))
            );

    private Share ShareOf(Site site)
    {
        UncPath? unc = UncPath.Parse(site.Share);
        if (unc is not null && _hosts.OwnerOf(unc.Server) is { } server)
        {
            unc = unc with { Server = server };
            site = site with { Share = unc.Name, Location = unc.Name };
        }

        return _set.Shares.FirstOrDefault(share => NamePattern.SamePath(share.Name, site.Share))
            ?? _set.Shares.FirstOrDefault(share =>
                share.Path is not null && NamePattern.SamePath(share.Path, site.Location)
            )
            ?? _set.Shares.FirstOrDefault(share =>
                share.Path is null && share.Name.Equals(unc?.Share, StringComparison.OrdinalIgnoreCase)
            )
            ?? new Share(unc is { Rest: "" } ? unc.Canonical.Name : site.Share, site.Location, default);
    }

    private bool Reaches(Selector selector, Site site, Per per = Per.Policy) =>
        site.Role == SiteRole.Network
            ? selector.Network is not null && site.Share == selector.NetworkDevice(per)
            : selector.Network is null
                && Fits(selector, site)
                && (site.Role != SiteRole.Guest || selector.ReachesGuests);

    // A declared share goes only by what is declared, since that is all that admission sees.
    private bool Fits(Selector selector, Site site) => selector.MatchesShare(Shares[site].Name, Shares[site].Path);

    private IEnumerable<string> IdentitiesOf(Selector selector) =>
        (selector.Vms.Count, selector.Users.Count) switch
        {
            (0, 0) => Any,
            (_, 0) => selector.VmPatterns.SelectMany(Vms.Matching),
            (0, _) => selector.Users.SelectMany(Users.Matching),
            _ => selector.VmPatterns.SelectMany(Vms.Matching).Intersect(selector.Users.SelectMany(Users.Matching)),
        };
}

/// <summary>Whose copy of a policy's budget it is. Both are empty for a policy that has only one.</summary>
public readonly record struct Owner(string Vm, string Disk);
