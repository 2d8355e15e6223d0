using IOFlow.Policies.Language;

namespace IOFlow.Policies.Discovery;

/// <summary>A link, in the direction in which some data crosses it.</summary>
/// <param name="Forward">From the link's <see cref="Link.From"/> to its <see cref="Link.To"/>.</param>
public readonly record struct Hop(Link Link, bool Forward)
{
    public Hop Reversed => this with { Forward = !Forward };

    public override string ToString() => Forward ? $"from {Link.From} to {Link.To}" : $"from {Link.To} to {Link.From}";
}

/// <summary>The paths through the declared links. It remembers those that it has found, and is not thread-safe.</summary>
public sealed class Network
{
    private static readonly StringComparer Names = StringComparer.OrdinalIgnoreCase;

    private readonly ILookup<string, (string Node, Hop Hop)> _neighbours;
    private readonly ILookup<string, string> _byFirstLabel;
    private readonly Dictionary<string, Dictionary<string, int>> _distancesTo = new(Names);
    private readonly Dictionary<(string Host, string Server), Hop[]> _paths = [];

    public Network(IReadOnlyList<Link> links)
    {
        _neighbours = links
            .SelectMany(link =>
                new[] { (link.From, link.To, new Hop(link, true)), (link.To, link.From, new Hop(link, false)) }
            )
            .ToLookup(each => each.Item1, each => (each.Item2, each.Item3), Names);
        _byFirstLabel = Nodes.ToLookup(HostName.FirstLabel, Names);
    }

    public IEnumerable<string> Nodes => _neighbours.Select(node => node.Key);

    /// <summary>The node that stands for a machine, or null. Domains are compared only when both sides give one.</summary>
    public string? NodeOf(string machine)
    {
        string[] alike = [.. _byFirstLabel[HostName.FirstLabel(machine)]];
        return alike.FirstOrDefault(node => Names.Equals(node, machine))
            ?? (alike is [string only] && !(only.Contains('.') && machine.Contains('.')) ? only : null);
    }

    /// <summary>The links of a machine, in the direction of what is sent to it.</summary>
    public IEnumerable<Hop> Into(string machine) =>
        NodeOf(machine) is { } node ? _neighbours[node].Select(next => next.Hop.Reversed) : [];

    /// <summary>
    /// Every link on any path with the fewest links, since a connection may take any of them; in the direction of writes.
    /// Empty if no path is declared.
    /// </summary>
    public IReadOnlyList<Hop> Between(string host, string server)
    {
        if (!_paths.TryGetValue((host, server), out Hop[]? path))
        {
            _paths[(host, server)] = path =
                NodeOf(host) is { } from && NodeOf(server) is { } to ? [.. Walk(from, DistancesTo(to))] : [];
        }

        return path;
    }

    private IEnumerable<Hop> Walk(string from, Dictionary<string, int> distances)
    {
        string[] reached = [from];
        for (int left = distances.GetValueOrDefault(from); left > 0; left--)
        {
            (string Node, Hop Hop)[] steps =
            [
                .. reached.SelectMany(node => _neighbours[node]).Where(next => distances[next.Node] == left - 1),
            ];
            reached = [.. steps.Select(step => step.Node).Distinct(Names)];
            foreach ((_, Hop hop) in steps)
            {
                yield return hop;
            }
        }
    }

    private Dictionary<string, int> DistancesTo(string server)
    {
        if (!_distancesTo.TryGetValue(server, out Dictionary<string, int>? distances))
        {
            _distancesTo[server] = distances = new(Names) { [server] = 0 };
            for (Queue<string> waiting = new([server]); waiting.TryDequeue(out string? node);)
            {
                foreach (
                    (string next, _) in _neighbours[node]
                        .Where(next => distances.TryAdd(next.Node, distances[node] + 1))
                )
                {
                    waiting.Enqueue(next);
                }
            }
        }

        return distances;
    }
}
