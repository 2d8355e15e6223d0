using System.Net;

namespace IOFlow.Policies.Language;

/// <summary>Which packets a selector fits. An empty list matches anything.</summary>
/// <param name="Ports">At either end, so that a service's requests and its answers both fit.</param>
public sealed record NetworkMatch(
    IReadOnlyList<IPNetwork> From,
    IReadOnlyList<IPNetwork> To,
    IReadOnlyList<PortRange> Ports,
    IReadOnlyList<IpProtocol> Protocols
)
{
    public double RuleCount =>
        (double)Math.Max(1, From.Count)
        * Math.Max(1, To.Count)
        * Math.Max(1, 2 * Ports.Count)
        * Math.Max(1, Protocols.Count);

    /// <summary>One for each rule. Null fits any frame, even one that is not IP.</summary>
    public IEnumerable<ConnectionPattern?> Patterns =>
        From.Count + To.Count + Ports.Count + Protocols.Count == 0
            ? [null]
            : from source in From.Cast<IPNetwork?>().DefaultIfEmpty()
              from destination in To.Cast<IPNetwork?>().DefaultIfEmpty()
              from ports in Ports
                  .SelectMany(range => new[] { (From: range, To: PortRange.Any), (From: PortRange.Any, To: range) })
                  .DefaultIfEmpty((From: PortRange.Any, To: PortRange.Any))
              from protocol in Protocols.DefaultIfEmpty()
              select new ConnectionPattern(protocol, new(source, ports.From), new(destination, ports.To));

    /// <summary>Whether each entry of the other lies within one of these.</summary>
    public bool Covers(NetworkMatch other)
    {
        static bool Each<T>(IReadOnlyList<T> wide, IReadOnlyList<T> narrow, Func<T, T, bool> holds) =>
            wide.Count == 0 || (narrow.Count > 0 && narrow.All(inner => wide.Any(outer => holds(outer, inner))));
        static bool Holds(IPNetwork outer, IPNetwork inner) =>
            outer.PrefixLength <= inner.PrefixLength && outer.Contains(inner.BaseAddress);
        return Each(From, other.From, Holds)
            && Each(To, other.To, Holds)
            && Each(Ports, other.Ports, (outer, inner) => outer.First <= inner.First && inner.Last <= outer.Last)
            && Each(Protocols, other.Protocols, (outer, inner) => outer == inner);
    }
}

/// <summary>The IANA numbers; any other up to 255 is valid too.</summary>
public enum IpProtocol
{
    Any = 0,
    Icmp = 1,
    Tcp = 6,
    Udp = 17,
    Gre = 47,
    Icmpv6 = 58,
}

public readonly record struct PortRange(int First, int Last)
{
    public static PortRange Any { get; } = new(0, ushort.MaxValue);

    public override string ToString() => First == Last ? $"{First}" : $"{First}..{Last}";
}

public sealed record ConnectionPattern(IpProtocol Protocol, EndpointPattern From, EndpointPattern To);

/// <param name="Subnet">Null for any address.</param>
public readonly record struct EndpointPattern(IPNetwork? Subnet, PortRange Ports);

/// <summary>What packets are given. A part that is null is left as it is.</summary>
/// <param name="Pcp">The 802.1p priority.</param>
public sealed record Mark(int? Dscp, int? Pcp);
