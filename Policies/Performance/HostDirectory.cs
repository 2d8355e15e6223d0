using IOFlow.Policies.Language;

namespace IOFlow.Policies.Performance;

/// <summary>Resolves <c>hosts</c>, which is where IO starts.</summary>
public sealed class HostDirectory(Census census)
{
    /// <summary>To a stage, its own machine.</summary>
    public const string OwnHost = ".";

    private readonly Dictionary<string, string[]> _covered = new(StringComparer.OrdinalIgnoreCase);

    // So that a wide range costs a lookup for each name, and not a comparison with each host.
    private readonly ILookup<string, string> _byKey = census
        .Hosts.SelectMany(host => host.Value.Append(HostName.FirstLabel(host.Key)).Select(key => (key, host.Key)))
        .ToLookup(pair => pair.key, pair => pair.Key, StringComparer.OrdinalIgnoreCase);

    /// <summary>An address may be that of a host that is not enrolled.</summary>
    public bool CanMatch(string pattern) => HostName.IsAddress(pattern) || Covered(pattern).Length > 0;

    /// <summary>The one host that has this IP address, if it is an address.</summary>
    public string? OwnerOf(string address) =>
        HostName.IsAddress(address) && _byKey[address].ToArray() is [string host] ? host : null;

    /// <summary>The host patterns that a selector's rules need at a site; none if it cannot match there.</summary>
    public IEnumerable<string> PatternsAt(Site site, Selector selector)
    {
        if (selector.Hosts.Count == 0)
        {
            return [""];
        }

        bool own = selector.HostPatterns.Any(pattern => Covered(pattern).Contains(site.Host));
        if (site.Role != SiteRole.Server)
        {
            return own ? [""] : [];
        }

        // A stage knows an enrolled host only by the name that it enrolled under, and compares that as plain text.
        return selector
            .HostPatterns.SelectMany(pattern =>
                Covered(pattern).Where(host => !NamePattern.Covers(pattern, host)).Prepend(pattern)
            )
            .Concat(own ? [OwnHost] : []);
    }

    private string[] Covered(string pattern)
    {
        if (!_covered.TryGetValue(pattern, out string[]? hosts))
        {
            IEnumerable<string> candidates = NamePattern.HasWildcard(pattern)
                ? census.Hosts.Keys
                : _byKey[HostName.FirstLabel(pattern)];
            _covered[pattern] = hosts = [.. candidates.Where(host => Covers(pattern, host))];
        }

        return hosts;
    }

    // Domains are compared only when both sides give one.
    private bool Covers(string pattern, string host) =>
        NamePattern.Covers(pattern, host)
        || (
            HostName.IsAddress(pattern) ? census.Hosts[host].Any(address => NamePattern.Covers(pattern, address))
            : host.Contains('.') ? NamePattern.Covers(pattern, HostName.FirstLabel(host))
            : NamePattern.Covers(HostName.FirstLabel(pattern), host)
        );
}
