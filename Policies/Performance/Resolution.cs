using IOFlow.Policies.Discovery;
using IOFlow.Policies.Language;

namespace IOFlow.Policies.Performance;

/// <summary>Name resolution (IOFlow, section 3.3.1): from {VMs, operations, files, shares} to each site's rules.</summary>
public sealed class Resolution
{
    private readonly PolicySet _set;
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
        AllShares = [.. shares.Select(share => Storage[share.Name])];
        ILookup<string, Site> byLocation = Shares.Keys.ToLookup(
            site => $"{site.Host}\n{site.Location}",
            StringComparer.OrdinalIgnoreCase
        );
        _homes = (
            from disk in census.Disks
            from site in byLocation[$"{disk.Host}\n{disk.Location}"]
            select (Vm: Identity.OfVm(disk.Vm), site)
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
            .. file.Policies.SelectMany(policy => WithoutNetworkStage(policy.Match, policy.Per, policy.Position)),
            .. file.Caps.SelectMany(cap => WithoutNetworkStage(cap.Match, Per.Policy, cap.Position)),
        ];

    /// <summary>With <c>per</c>, each VM or each known disk gets rules of its own, and their owner names it.</summary>
    public IEnumerable<(Site Site, Owner Owner, Rule Rule)> RulesFor(
        IReadOnlyList<Selector> match,
        Per per,
        Rule template
    ) =>
        from site in Shares.Keys.Concat(NetworkSites)
        from selector in match
        where Reaches(selector, site, per)
        from host in _hosts.PatternsAt(site, selector)
        from vm in per != Per.Policy && selector.Vms.Count + selector.Users.Count == 0
            ? Vms.All.Append("")
            : IdentitiesOf(selector)
        from file in selector.Files.DefaultIfEmpty("")
        from disk in DisksOf(selector, vm, per)
        from connection in selector.Network?.Patterns ?? [null]
        select (
            site,
            new Owner(per == Per.Policy ? "" : vm, disk.IsOwn ? disk.Pattern : ""),
            template with
            {
                Operations = selector.Operations,
                Vm = vm,
                File = file,
                Disk = disk.Pattern,
                Host = host,
                Connection = connection,
            }
        );

    /// <summary>Those at which a match has rules, or will have once a VM fits it.</summary>
    public IEnumerable<Site> SitesFor(IReadOnlyList<Selector> match) =>
        Shares.Keys.Where(site =>
            match.Any(selector => Reaches(selector, site) && _hosts.PatternsAt(site, selector).Any())
        );

    /// <summary>The sites that hold these VMs' disks. On Windows every volume and share is a site, and a VM uses few.</summary>
    public IEnumerable<Site> HomesOf(IReadOnlyCollection<string> identities) =>
        identities.All(Identity.IsVm) ? identities.SelectMany(vm => _homes[vm]) : [];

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

    // A disk that has not been seen yet goes with the VM's other files.
    private IEnumerable<(string Pattern, bool IsOwn)> DisksOf(Selector selector, string vm, Per per) =>
        selector
            .Disks.DefaultIfEmpty("")
            .Select(pattern => (pattern, false))
            .Concat(
                from disk in per == Per.Disk ? _disks[vm] : []
                where selector.Disks.Count == 0 || selector.Disks.Any(pattern => NamePattern.Covers(pattern, disk))
                select (disk, true)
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
            (0, 0) => [""],
            (_, 0) => selector.VmPatterns.SelectMany(Vms.Matching),
            (0, _) => selector.Users.SelectMany(Users.Matching),
            _ => selector.VmPatterns.SelectMany(Vms.Matching).Intersect(selector.Users.SelectMany(Users.Matching)),
        };
}

/// <summary>Whose copy of a policy's budget it is. Both are empty for a policy that has only one.</summary>
public readonly record struct Owner(string Vm, string Disk);
