using IOFlow.Policies.Discovery;
using IOFlow.Policies.Language;

namespace IOFlow.Policies.Performance;

/// <summary>Where to enforce (IOFlow, section 6.2.3): which stages order each share's backlog, and which charge a ceiling.</summary>
public sealed class Placement
{
    private readonly IReadOnlyDictionary<Site, Share> _shares;
    private readonly ILookup<(string Share, SiteRole Role), Site> _sites;
    private readonly Dictionary<string, (Enforce Where, string Reason)> _choices = new(
        StringComparer.OrdinalIgnoreCase
    );
    private readonly HashSet<Site> _behindSlowLinks = [];
    private readonly Dictionary<StorageDevice, StorageDevice> _joined = [];

    internal Placement(Resolution resolution, int normalizationBytes)
    {
        _shares = resolution.Shares;
        _sites = _shares.ToLookup(site => (site.Value.Name.ToUpperInvariant(), site.Key.Role), site => site.Key);
        Storage storage = resolution.Storage;
        IEnumerable<IGrouping<Link, Site>> crossings =
            from client in _shares.Keys
            where client.Role == SiteRole.Client
            from server in storage.ServersOf(_shares[client])
            from hop in resolution.Network.Between(client.Host, server)
            group client by hop.Link;
        Dictionary<StorageDevice, Link> behind = [];
        foreach (IGrouping<Link, Site> clients in crossings)
        {
            StorageDevice[] devices = [.. clients.Select(site => storage.DeviceOf(_shares[site])).Distinct()];
            if (
                devices.Sum(device => device.Shares[0].CapacityIn(Currency.Bytes, normalizationBytes).PerSecond)
                > clients.Key.BytesPerSecond
            )
            {
                _behindSlowLinks.UnionWith(clients);
                if (clients.DistinctBy(site => site.Host).Count() > 1)
                {
                    Array.ForEach(devices, device => behind.TryAdd(device, clients.Key));
                    Array.ForEach(devices, device => _joined[LeaderOf(device)] = LeaderOf(devices[0]));
                }
            }
        }

        foreach (Share share in resolution.AllShares)
        {
            _choices[share.Name] = Choose(share, behind.GetValueOrDefault(storage.DeviceOf(share)));
        }
    }

    /// <summary>The same for all devices behind one slow link, whose clients' windows are split as one.</summary>
    public StorageDevice LeaderOf(StorageDevice device) =>
        _joined.GetValueOrDefault(device, device) is var next && next == device ? device : LeaderOf(next);

    /// <summary>Where a share's backlog is ordered, and why; nowhere if it has no stage.</summary>
    public (Enforce Where, string Reason) OrderOf(Share share) => _choices[share.Name];

    /// <summary>Every request passes one such site.</summary>
    public bool Orders(Site site) =>
        site.Role == SiteRole.Guest
        || (site.Role == SiteRole.Client) == (OrderOf(_shares[site]).Where == Enforce.Client);

    /// <summary>Whether a backlog can build up past this site, where the site that orders the share does not see it.</summary>
    public bool IsBeforeABottleneck(Site site) => site.Role == SiteRole.Server || _behindSlowLinks.Contains(site);

    public bool HasServerBelow(Site site) => site.Role == SiteRole.Client && Has(_shares[site], SiteRole.Server);

    /// <summary>Whether the site has a policy's ceilings. A share that lacks the stage asked for has them at the other.</summary>
    public bool Charges(Site site, Enforce where) =>
        (where, site.Role) switch
        {
            (Enforce.Server, SiteRole.Client) => !Has(_shares[site], SiteRole.Server),
            (Enforce.Client, SiteRole.Server) => !Has(_shares[site], SiteRole.Client),
            _ => true,
        };

    public bool Has(Share share, SiteRole role) => SitesOf(share, role).Any();

    private IEnumerable<Site> SitesOf(Share share, SiteRole role) => _sites[(share.Name.ToUpperInvariant(), role)];

    private (Enforce, string) Choose(Share share, Link? sharedSlowLink) =>
        (Has(share, SiteRole.Client), Has(share, SiteRole.Server)) switch
        {
            (false, false) => (Enforce.Auto, Has(share, SiteRole.Guest) ? "it is inside a guest" : "it has no stage"),
            (true, false) => (Enforce.Client, "it has no server stage"),
            (false, true) => (Enforce.Server, "it has no client stage"),
            _ when share.Enforce != Enforce.Auto => (share.Enforce, "the policy file says so"),
            _ when sharedSlowLink is not null => (
                Enforce.Client,
                $"its hosts share the link {sharedSlowLink}, which is slower than the devices behind it"
            ),
            _ => (Enforce.Server, "the server stage sees all its IO"),
        };
}
