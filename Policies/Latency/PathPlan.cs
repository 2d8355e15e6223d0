using System.Net;
using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;

namespace IOFlow.Policies.Latency;

/// <summary>One direction of the SMB traffic between two machines.</summary>
public readonly record struct Lane(string Client, string Server, bool IsRequests)
{
    public string Sender => IsRequests ? Client : Server;
}

/// <summary>Between which machines IO with a latency target can pass, and whether that path can be probed.</summary>
public sealed class PathPlan
{
    public const int SmbPort = 445;

    private readonly Plan _plan;
    private readonly Census _census;
    private readonly Dictionary<Site, Site> _servers = [];
    private readonly ILookup<string, Lane> _lanes;

    internal PathPlan(Plan plan, Census census)
    {
        (_plan, _census) = (plan, census);
        KeyValuePair<Site, SitePlan>[] sites = plan.Targets.Count > 0 ? [.. plan.Sites] : [];
        ILookup<string, Site> servers = sites
            .Where(site => site.Key.Role == SiteRole.Server)
            .ToLookup(site => site.Value.Share.Name, site => site.Key, StringComparer.OrdinalIgnoreCase);
        foreach ((Site client, SitePlan own) in sites.Where(site => site.Key.Role == SiteRole.Client))
        {
            // With several, nothing says which one a host uses.
            if (servers[own.Share.Name].ToArray() is [Site server])
            {
                _servers[client] = server;
            }
        }

        _lanes = (
            from path in _servers
            where
                path.Key.Host != path.Value.Host
                && EndpointOf(path.Value.Host) is not null
                && plan.Sites[path.Key].Queues.Values.Any(queue => queue.Slack is not null)
            from isRequests in (bool[])[true, false]
            select new Lane(path.Key.Host, path.Value.Host, isRequests)
        )
            .Distinct()
            .ToLookup(lane => lane.Sender);
    }

    /// <summary>The server stage's site that a client stage's IO goes to, if there is one.</summary>
    public Site? ServerOf(Site client) => _servers.GetValueOrDefault(client);

    public IPEndPoint? EndpointOf(string server) => _census.ProbeEndpoints.GetValueOrDefault(server);

    /// <summary>The same for the client sites whose IO meets on the way to one server.</summary>
    public string BottleneckOf(Site client) =>
        _plan.Storage.ServersOf(_plan.Sites[client].Share) is [string server, ..]
            ? server.ToUpperInvariant()
            : $"device {_plan.Storage.DeviceOf(_plan.Sites[client].Share).Name}";

    /// <summary>On the slowest declared link; 0 if none is declared.</summary>
    public double SecondsPerByte(Site client) =>
        _plan
            .Storage.ServersOf(_plan.Sites[client].Share)
            .SelectMany(server => _plan.Network.Between(client.Host, server))
            .Select(hop => 1 / hop.Link.BytesPerSecond)
            .DefaultIfEmpty()
            .Max();

    /// <summary>Warnings for the servers whose paths cannot be timed, and so are never marked.</summary>
    /// <param name="file">The file that the plan's policy set came from, for its line numbers.</param>
    public IEnumerable<Problem> Unprobed(PolicySet file) =>
        from path in _servers
        where
            path.Key.Host != path.Value.Host
            && EndpointOf(path.Value.Host) is null
            && _plan.Sites[path.Key].Queues.Values.Any(queue => queue.Slack is not null)
        group path by path.Value.Host into server
        select new Problem(
            file.Policies.FirstOrDefault(policy => policy.Latency is not null)?.Position ?? default,
            $"the slave of {server.Key} answers no probes, so the network to it is neither timed nor marked; start it with --probes",
            IsWarning: true
        );

    /// <summary>Warnings for the policies that take SMB packets out of the queues in which they would be marked.</summary>
    /// <inheritdoc cref="Unprobed"/>
    public IEnumerable<Problem> Unmarked(PolicySet file) =>
        from policy in _lanes.Count > 0 ? file.Policies : []
        where
            policy.Match.Any(selector =>
                selector.NetworkDevice(policy.Per) == "adapter"
                && selector.Network is { } packets
                && packets.Protocols.DefaultIfEmpty(IpProtocol.Tcp).Contains(IpProtocol.Tcp)
                && packets
                    .Ports.DefaultIfEmpty(PortRange.Any)
                    .Any(ports => ports is { First: <= SmbPort, Last: >= SmbPort })
            )
        select new Problem(
            policy.Position,
            $"the SMB packets that '{policy.Name}' matches are not marked for latency targets",
            IsWarning: true
        );

    /// <summary>Each of a Windows host's addresses counts, since SMB Multichannel may use them all.</summary>
    internal IEnumerable<(Lane Lane, ConnectionPattern Packets)> PacketsFrom(string host) =>
        from lane in _lanes[host]
        from text in _census
            .Hosts.GetValueOrDefault(lane.IsRequests ? lane.Server : lane.Client, [])
            .Union(lane.IsRequests ? [$"{EndpointOf(lane.Server)!.Address}"] : [])
        let address = IPAddress.TryParse(text, out IPAddress? parsed) ? new IPAddress(parsed.GetAddressBytes()) : null
        where address is not null
        let smb = new PortRange(SmbPort, SmbPort)
        select (
            lane,
            new ConnectionPattern(
                IpProtocol.Tcp,
                new(null, lane.IsRequests ? PortRange.Any : smb),
                new(new IPNetwork(address, 8 * address.GetAddressBytes().Length), lane.IsRequests ? smb : PortRange.Any)
            )
        );
}
