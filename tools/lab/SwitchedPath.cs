using System.Text.Json;

namespace IOFlow.Lab;

/// <summary>
/// A client, a switch, a file server and a source of noise, each in a network namespace. IO at "host1" passes a client
/// stage, a real SMB client with one connection, the switch, Samba and a server stage. Both of the switch's ports on
/// that path have 50 Mbps and two queues.
/// </summary>
public sealed class SwitchedPath(
    Deployment lab,
    NetworkNamespace client,
    NetworkNamespace @switch,
    NetworkNamespace server,
    NetworkNamespace noise
)
{
    private const string ClientAddress = "10.77.1.2";
    private const string ServerAddress = "10.77.2.2";

    public static string[] Programs { get; } =
    ["/usr/sbin/smbd", "/usr/sbin/nft", "/usr/bin/smbnetfs", "/usr/bin/socat"];

    public string Mount => lab.PathOf("host1");

    public Child ClientSlave { get; private set; } = null!;

    /// <summary>The processes that no request passes: the controller, the slaves, and the sinks of the noise.</summary>
    public List<Child> Bystanders { get; } = [];

    public static async Task<SwitchedPath> StartAsync(Deployment lab)
    {
        NetworkNamespace[] machines = await Task.WhenAll(
            Enumerable.Range(0, 4).Select(_ => NetworkNamespace.CreateAsync(lab))
        );
        SwitchedPath path = new(lab, machines[0], machines[1], machines[2], machines[3]);
        Task<Child> controller = lab.ControllerAsync();
        await path.WireAsync();
        path.Bystanders.Add(await controller);
        await path.ServeAsync();
        return path;
    }

    /// <summary>A TCP stream that fills the queue of the port towards the server or the client, until it is stopped.</summary>
    public Child Flood(bool towardsServer) =>
        noise.Start(
            "socat",
            "-u",
            "OPEN:/dev/zero",
            $"TCP:{(towardsServer ? ServerAddress : ClientAddress)}:9,sndbuf=200000,setsockopt-string=6:13:reno"
        );

    /// <summary>How many packets have taken the fast queue of each port.</summary>
    public async Task<(long Requests, long Responses)> MarkedAsync() =>
        (await FastPacketsAsync("server"), await FastPacketsAsync("client"));

    public Task<string> ClientRulesAsync() => client.RunAsync("nft", "list", "ruleset");

    private static string Script(string name) => Path.Combine(AppContext.BaseDirectory, name);

    private async Task<long> FastPacketsAsync(string port)
    {
        using JsonDocument queues = JsonDocument.Parse(
            await @switch.RunAsync("tc", "-s", "-j", "qdisc", "show", "dev", port)
        );
        return queues
            .RootElement.EnumerateArray()
            .Single(queue => queue.GetProperty("handle").GetString() == "10:")
            .GetProperty("packets")
            .GetInt64();
    }

    // The switch routes. Through a bridge, a sender's kernel would keep the switch's queue short.
    private async Task WireAsync()
    {
        await @switch.RunAsync("sh", "-c", "echo 1 >/proc/sys/net/ipv4/ip_forward");
        foreach (
            (NetworkNamespace machine, string port, int net) in new[]
            {
                (client, "client", 1),
                (server, "server", 2),
                (noise, "noise", 3),
            }
        )
        {
            await @switch.RunAsync(
                "sh",
                "-ec",
                $"""
                ip link add {port} type veth peer name eth0 netns {machine.Id}
                ip address add 10.77.{net}.1/24 dev {port}
                ip link set {port} up
                """
            );
            await machine.RunAsync(
                "sh",
                "-ec",
                $"""
                ip address add 10.77.{net}.2/24 dev eth0
                ip link set eth0 up gso_max_segs 1
                ip route add default via 10.77.{net}.1
                """
            );
        }

        await @switch.RunAsync("bash", Script("two-queues.sh"), "client", "50mbit");
        await @switch.RunAsync("bash", Script("two-queues.sh"), "server", "50mbit");
    }

    private async Task ServeAsync()
    {
        // The controller is in no namespace, so the slaves reach it through a socket file.
        (int port, string relay) = (lab.Controller.Port, lab.PathOf("controller.sock"));
        lab.Start("socat", $"UNIX-LISTEN:{relay},fork", $"TCP:127.0.0.1:{port},nodelay");
        foreach (NetworkNamespace machine in new[] { client, server })
        {
            machine.Start("socat", $"TCP-LISTEN:{port},bind=127.0.0.1,fork,nodelay", $"UNIX:{relay}");
            Bystanders.Add(machine.Start("socat", "-u", "TCP-LISTEN:9,fork", "OPEN:/dev/null"));
        }

        await SlaveAsync(server, "server", "server", lab.Folder("disk", disks: 2), "--probes", ServerAddress);
        server.Start(
            "unshare",
            "--mount",
            "bash",
            Script("smbd.sh"),
            lab.PathOf("samba"),
            lab.PathOf("server"),
            ServerAddress
        );
        await lab.UntilAsync(async () => (await server.RunAsync("ss", "-Hltn", "sport = 445")).Length > 0);

        string settings = lab.Write("smbnetfs.conf", "auth vm1 secret\nsmb_query_browsers false\n");
        File.SetUnixFileMode(settings, UnixFileMode.UserRead);
        string network = Directory.CreateDirectory(lab.PathOf("smb")).FullName;
        Child smb = client.Start(
            "env",
            $"HOME={lab.Root}",
            "smbnetfs",
            network,
            "-f",
            "-o",
            $"allow_other,umask=0,direct_io,config={settings}"
        );
        string share = $"{network}/{ServerAddress}/vms";
        await lab.UntilAsync(smb, () => File.Exists($"{share}/disk0.vhdx"));
        ClientSlave = await SlaveAsync(client, "host1", "client", share);
        await lab.StagesAsync(2);
    }

    private async Task<Child> SlaveAsync(
        NetworkNamespace machine,
        string host,
        string role,
        string backing,
        params string[] options
    )
    {
        Child slave = machine.Start([
            Path.Combine(Deployment.Programs, "ioflow"),
            .. lab.SlaveArguments(host, role, backing, "X"),
            .. options,
        ]);
        await lab.ReadyAsync(slave);
        Bystanders.Add(slave);
        return slave;
    }
}
