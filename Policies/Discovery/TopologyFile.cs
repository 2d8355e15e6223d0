using IOFlow.Policies.Language;

namespace IOFlow.Policies.Discovery;

/// <summary>A topology file, read and checked.</summary>
/// <param name="Topology">Null if any problem is an error.</param>
public sealed record TopologyFile(Topology? Topology, IReadOnlyList<Problem> Problems)
{
    public const int MostLinks = 20_000;

    /// <summary>Over all devices.</summary>
    public const int MostShares = 5_000;

    public static TopologyFile Read(string text)
    {
        ProblemList problems = new();
        Topology? topology = problems.Guard(() => Read(Node.Parse(text), problems));
        return new TopologyFile(topology, problems.InFileOrder());
    }

    internal static Topology Read(Node root, ProblemList problems)
    {
        Fields file = new(root, problems, "a topology", ["version", "links", "devices"]);
        file.RequireVersion();
        Dictionary<string, int> lines = new(StringComparer.OrdinalIgnoreCase);
        List<Link> links = [];
        Fields.Items(file.Given("links")).ForEach(node => AddLinks(node, links, lines, problems));
        Dictionary<string, int> shares = new(StringComparer.OrdinalIgnoreCase);
        return new Topology(
            links,
            [
                .. Fields
                    .Entries(file.Given("devices"), problems, "'devices'")
                    .Select(entry =>
                        ReadDevice(entry.Key, entry.Value, shares, problems) with
                        {
                            Position = entry.Position,
                        }
                    ),
            ]
        );
    }

    private static void AddLinks(Node node, List<Link> links, Dictionary<string, int> lines, ProblemList problems)
    {
        Fields fields = new(node, problems, "a link", ["from", "to", "bandwidth"]);
        fields.Require("bandwidth", "this link has no 'bandwidth', like 10 Gbps");
        double bandwidth = fields.Get("bandwidth", ParseBandwidth);
        (List<string> from, List<string> to) = (
            ReadEnds(fields, "from", node, problems),
            ReadEnds(fields, "to", node, problems)
        );
        if (links.Count + ((long)from.Count * to.Count) > MostLinks)
        {
            throw new ProblemException($"this is past the limit of {MostLinks:N0} links", node.Position);
        }

        foreach (Link link in from.SelectMany(_ => to, (a, b) => new Link(a, b, bandwidth)))
        {
            int order = StringComparer.OrdinalIgnoreCase.Compare(link.From, link.To);
            string ends = order < 0 ? $"{link.From}\n{link.To}" : $"{link.To}\n{link.From}";
            if (order == 0)
            {
                problems.Error(node.Position, $"'{link.From}' is linked to itself");
            }
            else if (!lines.TryAdd(ends, node.Position.Line))
            {
                problems.Error(
                    node.Position,
                    $"'{link.From}' and '{link.To}' are already linked on line {lines[ends]}; for teamed adapters give one link with their sum"
                );
            }

            links.Add(link);
        }
    }

    private static List<string> ReadEnds(Fields link, string key, Node node, ProblemList problems)
    {
        List<Node> items = Fields.Items(link.Given(key));
        if (items.Count == 0 && node is Map)
        {
            problems.Error(node.Position, $"this link has no '{key}'");
        }

        static string[] Expand(string text) =>
            NamePattern.HasWildcard(text)
                ? throw new ProblemException($"'{text}' has a wildcard; give names, or a range like hv1..8")
                : [.. NameRange.Expand(text)];
        return [.. items.SelectMany(item => Fields.Read(item, problems, $"'{key}'", Expand) ?? []).Take(MostLinks + 1)];
    }

    private static double ParseBandwidth(string text) =>
        Units.ParseRate(text) is { Currency: Currency.Bytes, PerSecond: > 0 } rate
            ? rate.PerSecond
            : throw new ProblemException($"'{text}' is not a bandwidth, like 10 Gbps");

    private static DeclaredDevice ReadDevice(
        string name,
        Node node,
        Dictionary<string, int> lines,
        ProblemList problems
    )
    {
        Fields fields = new(node, problems, "a device", ["shares", "server", "capacity", "threshold"]);
        List<Node> items = Fields.Items(fields.Given("shares"));
        if (items.Count == 0)
        {
            problems.Error(node.Position, $"the device '{name}' has no 'shares'");
        }

        List<string> shares = [];
        foreach (Node item in items)
        {
            if (Fields.Read(item, problems, "'shares'", NamePattern.NormalizePath) is not { } share)
            {
                continue;
            }

            if (lines.Count == MostShares)
            {
                throw new ProblemException($"this is past the limit of {MostShares:N0} shares", item.Position);
            }

            if (!lines.TryAdd(share, item.Position.Line))
            {
                problems.Error(item.Position, $"the share '{share}' is already on a device, on line {lines[share]}");
            }

            shares.Add(share);
        }

        return new DeclaredDevice(
            name,
            shares,
            fields.Get("server", text => text),
            fields.GetRates("capacity", isBudget: false),
            fields.Get<TimeSpan?>("threshold", text => Units.ParseLatency(text))
        );
    }
}
