using IOFlow.Policies.Language;

namespace IOFlow.Simulator.Language;

/// <summary>Reads the servers' links, and the other traffic on them.</summary>
internal sealed class LinkReader(ProblemList problems)
{
    public Dictionary<string, ServerLink> Links { get; } = [];

    public void ReadServers(Node? servers, IEnumerable<DeviceSpec> devices)
    {
        foreach ((string name, Position position, Node node) in Fields.Entries(servers, problems, "'servers'"))
        {
            Fields server = new(node, problems, "a server", ["bandwidth", "switch"]);
            server.Require("bandwidth", "this server has no 'bandwidth'");
            Links[name.ToLowerInvariant()] = new ServerLink(
                server.Get("bandwidth", Values.ParseBandwidth),
                server.Flag("switch") ?? false
            );
            if (!devices.Any(device => device.Server.Equals(name, StringComparison.OrdinalIgnoreCase)))
            {
                problems.Error(position, $"no device has 'server: {name}'");
            }
        }
    }

    public TrafficSpec ReadTraffic(Node node)
    {
        Fields traffic = new(node, problems, "traffic", ["server", "rate", "size"]);
        traffic.Require("rate", "this traffic has no 'rate'");
        string server = traffic.Get("server", text => text.ToLowerInvariant()) ?? "server";
        double rate = traffic.Get("rate", Values.ParseBandwidth);
        if (!Links.TryGetValue(server, out ServerLink? link))
        {
            problems.Error(node.Position, $"the link of '{server}' is not under 'servers'");
        }
        else if (rate > link.BytesPerSecond)
        {
            traffic.Refuse("is more than the link's 'bandwidth'", "rate");
        }

        return new TrafficSpec(
            server,
            rate,
            traffic.Get<int?>("size", text => (int)Values.ParseBytes(text, 1024, ScenarioLimits.RequestBytes)) ?? 65_536
        );
    }
}
