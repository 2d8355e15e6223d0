using System.Net;
using System.Net.Sockets;
using System.Text;

namespace IOFlow.Lab;

/// <summary>A real clamd on a Unix socket and on loopback, whose database has one signature: <see cref="Marker"/>.</summary>
public sealed class Clamd
{
    public const string Program = "/usr/sbin/clamd";
    public const string Marker = "IOFlow-harmless-marker-for-tests-0123456789";

    private readonly Deployment _lab;
    private readonly string _folder;
    private readonly int _port;

    /// <param name="name">Also its signature's.</param>
    /// <param name="settings">More lines for clamd.conf.</param>
    public Clamd(Deployment lab, string name, string marker = Marker, params string[] settings)
    {
        using TcpListener free = new(IPAddress.Loopback, 0);
        free.Start();
        (_lab, _folder, _port, Signature) = (
            lab,
            lab.Folder(name, disks: 0),
            ((IPEndPoint)free.LocalEndpoint).Port,
            $"{name}.UNOFFICIAL"
        );
        File.WriteAllText(
            $"{_folder}/test.ndb",
            $"{name}:0:*:{Convert.ToHexString(Encoding.ASCII.GetBytes(marker))}\n"
        );
        File.WriteAllLines(
            $"{_folder}/clamd.conf",
            [
                $"DatabaseDirectory {_folder}",
                $"LocalSocket {_folder}/socket",
                $"TCPSocket {_port}",
                "TCPAddr 127.0.0.1",
                $"LogFile {_folder}/log",
                "LogFileUnlock yes",
                "Foreground yes",
                "DisableCache yes",
                .. settings,
            ]
        );
    }

    /// <summary>As clamd reports it.</summary>
    public string Signature { get; }

    public string Unix => $"unix:{_folder}/socket";

    public string Tcp => $"tcp://127.0.0.1:{_port}";

    public Child Process { get; private set; } = null!;

    /// <summary>It can be started again once it has ended.</summary>
    public async Task<Clamd> StartAsync()
    {
        File.Delete($"{_folder}/socket");
        Process = _lab.Start(Program, "--config-file", $"{_folder}/clamd.conf");
        await _lab.UntilAsync(Process, () => File.Exists($"{_folder}/socket"));
        return this;
    }
}
