using IOFlow.Simulator.Language;

namespace IOFlow.Simulator.Models;

/// <summary>A scenario's links, and each host's connection to each server over them.</summary>
internal sealed class Fabric
{
    public Fabric(Scenario scenario, IReadOnlyList<string> servers, VirtualClock clock)
    {
        ILink LinkOf(ServerLink link) =>
            link.HasSwitch
                ? new SwitchPort(link.BytesPerSecond, clock)
                : new Link(link.BytesPerSecond, TimeSpan.Zero, clock);
        ServerLinks = scenario.ServerLinks.ToLookup(
            server => server.Key,
            server => (LinkOf(server.Value), LinkOf(server.Value))
        );
        foreach ((string name, HostSpec host) in scenario.Hosts)
        {
            (Link up, Link down) = (
                new(host.BytesPerSecond, host.Latency, clock),
                new(host.BytesPerSecond, host.Latency, clock)
            );
            foreach (string server in servers)
            {
                Connections[(name, server)] = new Connection(
                    host.Credits,
                    new NetworkPath([up, .. ServerLinks[server].Select(own => own.Up)]),
                    new NetworkPath([.. ServerLinks[server].Select(own => own.Down), down])
                );
            }
        }
    }

    public ILookup<string, (ILink Up, ILink Down)> ServerLinks { get; }

    public Dictionary<(string Host, string Server), Connection> Connections { get; } = [];
}
