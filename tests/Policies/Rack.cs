using IOFlow.Policies.Performance;

namespace IOFlow.Tests.Policies;

/// <summary>Two hosts and a file server with the shares X and Y. The VMs a, b and c are uids 1 to 3.</summary>
internal static class Rack
{
    public const string Links = """
        links:
          - {from: hv1..2, to: switch, bandwidth: 100 MB/s}
          - {from: switch, to: fs, bandwidth: 150 MB/s}

        """;

    public static readonly Site[] Clients =
    [
        .. from host in new[] { "hv1", "hv2" }
        from share in new[] { "X", "Y" }
        select new Site(host, share, 0, SiteRole.Client, share, ""),
    ];

    public static readonly Site[] Servers =
    [
        new("fs", "X", 0, SiteRole.Server, "X", ""),
        new("fs", "Y", 0, SiteRole.Server, "Y", ""),
    ];

    public static Plan PlanOf(string policy, string topology = "", IEnumerable<Site>? sites = null) =>
        new(
            Sample.Applied($"vms: {{a: {{uid: 1}}, b: {{uid: 2}}, c: {{uid: 3}}}}\n{policy}"),
            sites ?? [.. Clients, .. Servers],
            new Census { Topology = Sample.Topology(topology) },
            Sample.Now
        );
}
