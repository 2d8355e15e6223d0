using System.Text.Json;
using IOFlow.Protocol;
using IOFlow.Protocol.Admin;

namespace IOFlow.Lab.Faults;

/// <summary>
/// PostgreSQL, two controllers with TLS, a file server and three hosts, each in a namespace. The administrator sits at the
/// switch. The hosts' stages are mounted on the server's, so a cut link parts a machine from the controllers only.
/// </summary>
public sealed class Cluster
{
    private readonly Deployment _lab;
    private readonly NetworkNamespace _switch;
    private readonly Machine[] _machines;
    private string[] _environment = [];

    private Cluster(Deployment lab, NetworkNamespace @switch, Machine[] machines) =>
        (_lab, _switch, _machines, Postgres) = (
            lab,
            @switch,
            machines,
            new Postgres(lab, machines[0].Network, machines[0].Address)
        );

    public Postgres Postgres { get; }

    public Machine Database => _machines[0];

    public Machine[] Controllers => _machines[1..3];

    /// <summary>The server's, and then the hosts'.</summary>
    public Machine[] Slaves => _machines[3..];

    public static async Task<Cluster> StartAsync(Deployment lab, string backing)
    {
        NetworkNamespace @switch = await NetworkNamespace.CreateAsync(lab);
        await @switch.RunAsync(
            "sh",
            "-ec",
            "ip link add switch address 02:00:00:00:00:01 type bridge; ip address add 10.78.0.100/24 dev switch; ip link set switch up"
        );
        string[] names = ["database", "controller1", "controller2", "server", "host1", "host2", "host3"];
        Cluster cluster = new(
            lab,
            @switch,
            await Task.WhenAll(
                names.Select((name, index) => Machine.CreateAsync(lab, @switch, name, $"10.78.0.{index + 1}"))
            )
        );
        await cluster.ServeAsync(backing);
        return cluster;
    }

    /// <summary>The command line, with the list of controllers and a token.</summary>
    public Child IOFlow(params string[] arguments) =>
        _switch.Start(["env", .. _environment, $"{Deployment.Programs}/ioflow", .. arguments]);

    /// <summary>Null if no controller answers.</summary>
    public async Task<GetStatusReply?> StatusAsync()
    {
        Child status = IOFlow("status", "--json");
        return await status.Exited == 0 ? GetStatusReply.Parser.ParseJson(status.Output) : null;
    }

    public Task InForceAsync() =>
        _lab.UntilAsync(async () =>
            (await StatusAsync())?.Stages.Count(stage => stage.Status == Statuses.Ok) == Slaves.Length
        );

    /// <summary>The one that listens.</summary>
    public async Task<Machine> ActiveAsync()
    {
        Machine[] listening = [];
        await _lab.UntilAsync(async () =>
        {
            string[] sockets = await Task.WhenAll(
                Controllers.Select(each =>
                    each.Network.RunAsync("ss", "-Hltn", $"sport = {ControllerAddress.DefaultPort}")
                )
            );
            return (listening = [.. Controllers.Where((_, index) => sockets[index].Length > 0)]).Length == 1;
        });
        return listening[0];
    }

    private async Task<(string Secret, string Fingerprint)> TokenAsync(params string[] arguments)
    {
        using JsonDocument made = JsonDocument.Parse(
            await IOFlow(["token", "create", "--json", "--state", Controllers[0].State, .. arguments]).SucceedAsync()
        );
        return (
            made.RootElement.GetProperty("secret").GetString()!,
            made.RootElement.GetProperty("fingerprint").GetString()!
        );
    }

    private async Task ServeAsync(string backing)
    {
        await Postgres.StartAsync();
        Array.ForEach(Controllers, each =>
            each.Arguments = ["controller", "--listen", each.Address, "--database", Postgres.ConnectionString]
        );
        await Controllers[0].StartAsync();
        await _lab.UntilAsync(() => Task.FromResult(File.Exists(ControllerAddress.FileIn(Controllers[0].State))));
        Task standby = Controllers[1].StartAsync();
        (string join, string fingerprint) = await TokenAsync("--role", "join");
        string addresses = string.Join(',', Controllers.Select(each => each.Address));
        _environment =
        [
            $"IOFLOW_CONTROLLER={addresses}",
            $"IOFLOW_FINGERPRINT={fingerprint}",
            $"IOFLOW_TOKEN={(await TokenAsync("--role", "administrator", "soak")).Secret}",
        ];
        foreach (Machine slave in Slaves)
        {
            (string role, string below) = slave == Slaves[0] ? ("server", backing) : ("client", _lab.PathOf("server"));
            slave.Arguments =
            [
                "slave",
                "--host",
                slave.Name,
                "--role",
                role,
                "--share",
                $"X={below}:{_lab.PathOf(slave.Name)}",
                "--controller",
                addresses,
                "--fingerprint",
                fingerprint,
                "--join",
                join,
            ];
            await slave.StartAsync();
        }

        await standby;
        await InForceAsync();

        // A slave that has joined needs the token no more.
        Array.ForEach(Slaves, slave => slave.Arguments = slave.Arguments[..^2]);
    }
}
