using IOFlow.Policies.Language;
using IOFlow.Protocol;
using IOFlow.Protocol.Admin;

namespace IOFlow.Cli;

/// <summary>The topology in Graphviz's language. Nodes have numbers, so names appear only in labels.</summary>
internal sealed class TopologyGraph
{
    private readonly Dictionary<string, string> _nodes = new(StringComparer.OrdinalIgnoreCase);
    private readonly List<string> _lines = [];

    public static IEnumerable<string> Lines(GetTopologyReply topology)
    {
        TopologyGraph graph = new();
        graph.Add(topology);
        return ["graph ioflow {", "  rankdir=LR;", .. graph._lines.Distinct(), "}"];
    }

    // Graphviz reads entities and backslash sequences even in quotes.
    private static string Label(params string[] lines) =>
        $"label=\"{string.Join(@"\n", lines.Where(line => line.Length > 0).Select(line => line.Replace("&", "&amp;").Replace(@"\", @"\\").Replace("\"", "\\\"")))}\"";

    private static string Warning(double reserved) => reserved > 1 ? ", color=red" : "";

    private void Add(GetTopologyReply topology)
    {
        foreach (TopologyVm vm in topology.Vms)
        {
            string node = Node($"vm\n{vm.Name}", "ellipse", vm.Name);
            TopologyStage[] first =
            [
                .. topology.Stages.Where(stage =>
                    (stage.Host == vm.Host || vm.Host.Length == 0)
                    && stage.Shares.Intersect(vm.Shares).Any()
                    && (vm.Host.Length > 0 || stage.Role == "server")
                ),
            ];
            IEnumerable<string> next =
                first.Length > 0 ? first.Select(Stage)
                : vm.Host.Length > 0 ? [Machine(vm.Host)]
                : [];
            next.ToList().ForEach(each => Edge(node, each));
        }

        foreach (TopologyStage stage in topology.Stages)
        {
            (string node, string machine) = (Stage(stage), Machine(stage.Host));
            Edge(stage.Role == "server" ? machine : node, stage.Role == "server" ? node : machine);
        }

        foreach (TopologyLink link in topology.Links)
        {
            double reserved = Math.Max(link.Forward.Reserved, link.Backward.Reserved);
            Edge(
                Machine(link.From),
                Machine(link.To),
                $"{Label(TopologyCommands.Bandwidth(link.CapacityBytesPerSecond), $"{TopologyCommands.Percent(reserved)} reserved")}, penwidth=2{Warning(reserved)}"
            );
        }

        HashSet<string> linked = [.. topology.Links.SelectMany(link => new[] { link.From, link.To })];
        foreach (TopologyDevice device in topology.Devices)
        {
            Rates capacity = new(device.CapacityIops, device.CapacityBytesPerSecond);
            string node = Node(
                $"device\n{device.Name}",
                $"cylinder{Warning(device.Reserved)}",
                device.Name,
                $"{capacity}",
                capacity.IsZero ? "" : $"{TopologyCommands.Percent(device.Reserved)} reserved"
            );
            device
                .Shares.ToList()
                .ForEach(share =>
                    Add(share, node, [.. topology.Stages.Where(stage => stage.Shares.Contains(share.Name))], linked)
                );
        }
    }

    // A dashed edge is a path whose links are not declared.
    private void Add(TopologyShare share, string device, TopologyStage[] stages, HashSet<string> linked)
    {
        string[] own = [.. stages.Where(stage => stage.Role != "client").Select(Stage)];
        (own.Length > 0 ? own : share.Servers.Select(Machine))
            .ToList()
            .ForEach(node => Edge(node, device, Label(share.Name)));
        foreach (string host in stages.Where(stage => stage.Role == "client").Select(stage => stage.Host))
        {
            share
                .Servers.Where(server => server != host && !(linked.Contains(host) && linked.Contains(server)))
                .ToList()
                .ForEach(server => Edge(Machine(host), Machine(server), "style=dashed"));
            if (share.Servers.Count == 0)
            {
                Edge(Machine(host), device, $"{Label(share.Name)}, style=dashed");
            }
        }
    }

    private string Machine(string name) => Node($"machine\n{name}", "box3d", name);

    private string Stage(TopologyStage stage) =>
        Node(
            $"stage\n{stage.Host}\n{stage.Stage}",
            "box",
            $"{stage.Role} stage",
            stage.Stage == stage.Role ? string.Join(", ", stage.Attachments) : stage.Stage,
            stage.Status == Statuses.Ok ? "" : stage.Status
        );

    private string Node(string key, string shape, params string[] label)
    {
        if (_nodes.TryAdd(key, $"n{_nodes.Count}"))
        {
            _lines.Add($"  {_nodes[key]} [{Label(label)}, shape={shape}];");
        }

        return _nodes[key];
    }

    private void Edge(string from, string to, string attributes = "") =>
        _lines.Add($"  {from} -- {to}{(attributes.Length > 0 ? $" [{attributes}]" : "")};");
}
