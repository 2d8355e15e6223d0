using System.Net;
using IOFlow.Protocol.Control;
using IOFlow.Simulator.Models;
using IOFlow.Slave.Latency;

namespace IOFlow.Simulator.Control;

/// <summary>What <see cref="PathService"/> is on a real network. No two machines' clocks agree, or run at one speed.</summary>
internal sealed class SimulatedPaths(Fabric fabric, int seed, VirtualClock clock)
{
    private const double MostDrift = 40e-6;

    private readonly Dictionary<string, Machine> _machines = [];
    private readonly Dictionary<string, Func<uint, Report>> _servers = [];
    private readonly Dictionary<string, Dictionary<string, PathWatch>> _watches = [];

    /// <summary>Returns the endpoint at which the server's probes are answered.</summary>
    public string Serve(string server, Func<uint, Report> readDevice)
    {
        _servers[server] = readDevice;
        return $"{new IPEndPoint(MachineOf(server).Address, 1)}";
    }

    public void Follow(string machine, Role role, Paths paths)
    {
        HashSet<string> marked = [.. paths.Lanes.Select(lane => lane.Address)];
        foreach (((string host, string server), Connection connection) in fabric.Connections)
        {
            if (machine == (role == Role.Client ? host : server))
            {
                (role == Role.Client ? connection.Up : connection.Down).IsMarked = marked.Contains(
                    $"{MachineOf(role == Role.Client ? server : host).Address}"
                );
            }
        }

        if (role == Role.Client)
        {
            Dictionary<string, PathWatch>? before = _watches.GetValueOrDefault(machine);
            _watches[machine] = paths.Probes.ToDictionary(
                server => server.Host,
                server => before?.GetValueOrDefault(server.Host) ?? Start(machine, server)
            );
            paths.Probes.ToList().ForEach(server => _watches[machine][server.Host].Server = server);
        }
    }

    public IEnumerable<PathTiming> Collect(string host) =>
        (_watches.GetValueOrDefault(host) ?? [])
            .Values.Select(watch => watch.Collect())
            .OfType<PathTiming>()
            .Select(timing => new PathTiming(timing) { Address = $"{MachineOf(host).Address}" });

    private PathWatch Start(string host, ProbedServer server)
    {
        PathWatch watch = new(server);
        clock.After(TimeSpan.Zero, () => Send(host, watch));
        return watch;
    }

    private void Send(string host, PathWatch watch)
    {
        string server = watch.Server.Host;
        if (_watches[host].GetValueOrDefault(server) != watch)
        {
            return;
        }

        Connection connection = fabric.Connections[(host, server)];
        Probe probe = watch.Next(TimeAt(host));
        connection.Up.SendDatagram(() =>
        {
            Probe answer = probe.Answered(TimeAt(server), TimeAt(server), _servers[server](probe.Device));
            connection.Down.SendDatagram(() => watch.Take(answer, TimeAt(host)));
        });
        clock.After(PathWatch.Period, () => Send(host, watch));
    }

    private long TimeAt(string machine) => MachineOf(machine).OffsetNs + (long)(clock.NowNs * MachineOf(machine).Speed);

    private Machine MachineOf(string name)
    {
        if (!_machines.TryGetValue(name, out Machine? machine))
        {
            Dice dice = new(seed, $"clock {name}");
            _machines[name] = machine = new Machine(
                new IPAddress(_machines.Count + 1),
                dice.Below(1L << 50),
                1 + (MostDrift * ((2 * dice.Fraction()) - 1))
            );
        }

        return machine;
    }

    private sealed record Machine(IPAddress Address, long OffsetNs, double Speed);
}
