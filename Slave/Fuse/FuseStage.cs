using System.Diagnostics;
using System.Globalization;
using IOFlow.Protocol;
using IOFlow.Protocol.Control;
using IOFlow.Protocol.Wire;
using IOFlow.Slave.Scanning;
using Microsoft.Extensions.Logging;

namespace IOFlow.Slave.Fuse;

/// <summary>An ioflow-fuse process. It outlives a slave that is killed, and the next slave takes it over.</summary>
internal sealed class FuseStage(FuseShare share, string host, TimeProvider time, ILogger log) : IStage
{
    // Not in the state folder: a socket's path has at most 107 bytes, and one mount point must have one stage.
    private const string SocketFolder = "/run/ioflow";
    private static readonly TimeSpan Poll = TimeSpan.FromMilliseconds(5);

    private readonly string _socket = SocketOf(RuleCache.FileNameFor(share.Mount));
    private readonly AccountNames _names = new(AccountName, time);
    private int _processId;

    public string Name => share.Mount;

    public bool WasTakenOver { get; private set; }

    public bool IsInDriver => false;

    public bool IsAbsent => false;

    public Inventory? Inventory => null;

    public Task NextChange { get; } = new TaskCompletionSource().Task;

    public string VolumeOf(Device device) => share.Role == Role.Server ? Libc.FileSystemOf(share.Backing) : "";

    public async Task<IStageConnection> ConnectAsync(Action<StageReply> onEvent, CancellationToken cancellation)
    {
        SocketConnection? running = SocketConnection.TryConnect(_socket, onEvent);
        WasTakenOver |= running is not null && _processId == 0;
        SocketConnection connection = running ?? await StartAsync(onEvent);
        try
        {
            StageReply info = await connection.CallAsync(StageCalls.GetQueueInfo(), cancellation);
            if (
                info.Role != share.Role
                || info.Devices is not [{ } device]
                || device.Share != share.Name
                || device.Location != share.Backing
            )
            {
                throw new IOFlowException(
                    $"{share.Mount} is served by a stage with another role, share or backing folder; stop process {connection.ProcessId} first"
                );
            }

            _processId = connection.ProcessId;
            return connection;
        }
        catch (Exception error)
        {
            connection.Dispose();
            throw error is IOException
                ? new IOFlowException($"{share.Mount} is in use by another slave", error)
                : error;
        }
    }

    public IScanChannel OpenScanChannel() => new ScanSocket($"{_socket}.scan");

    public async Task StopAsync()
    {
        if (_processId > 0 && IsRunning(_processId))
        {
            Libc.Terminate(_processId);
            while (IsRunning(_processId))
            {
                await Task.Delay(Poll);
            }
        }

        if (_processId > 0)
        {
            Libc.UnmountIfDead(share.Mount);
        }
    }

    public StageDirectory? ComposeDirectory(Peers peers) => null;

    public Task<string> NameAsync(string identity) => _names.NameAsync(identity);

    public static string SocketOf(string key) => Path.Combine(SocketFolder, $"{key}.sock");

    /// <summary>For a name or a uid. Null if there is no such account.</summary>
    public static string? IdentityOf(string account) =>
        (uint.TryParse(account, CultureInfo.InvariantCulture, out uint number) ? number : Libc.UidOf(account))
            is { } uid
            ? $"uid:{uid}"
            : null;

    private static string? AccountName(string identity) =>
        identity.Split(':') is ["uid", string number]
        && uint.TryParse(number, CultureInfo.InvariantCulture, out uint uid)
            ? Libc.AccountName(uid)
            : null;

    // A zombie, or another program that has been given the same id, has no such command line.
    private static bool IsRunning(int processId)
    {
        try
        {
            return File.ReadAllText($"/proc/{processId}/cmdline").Contains("ioflow-fuse", StringComparison.Ordinal);
        }
        catch (IOException)
        {
            return false;
        }
    }

    private async Task<SocketConnection> StartAsync(Action<StageReply> onEvent)
    {
        if (!OperatingSystem.IsLinux() || !Environment.IsPrivilegedProcess)
        {
            throw new IOFlowException(
                "a FUSE stage needs Linux and root, to serve every user's files as the backing folder would"
            );
        }

        if (!Directory.Exists(share.Backing))
        {
            throw new IOFlowException($"the backing folder {share.Backing} of share {share.Name} does not exist");
        }

        StateFolder.CreatePrivate(SocketFolder);
        string[] arguments =
        [
            "--role",
            share.Role.ToString().ToLowerInvariant(),
            "--host",
            host,
            "--share",
            share.Name,
            "--backing",
            share.Backing,
            "--mount",
            share.Mount,
            "--socket",
            _socket,
        ];

        // With pipes of its own, a stage that outlives the slave does not hold the slave's output open.
        Process process = Process.Start(
            new ProcessStartInfo(Path.Combine(AppContext.BaseDirectory, "ioflow-fuse"), arguments)
            {
                RedirectStandardInput = true,
                RedirectStandardOutput = true,
                RedirectStandardError = true,
                WorkingDirectory = "/",
            }
        )!;
        _processId = process.Id;
        SocketConnection? connection;
        while ((connection = SocketConnection.TryConnect(_socket, onEvent)) is null)
        {
            if (process.HasExited)
            {
                throw new IOFlowException(
                    $"cannot start the stage of share {share.Name}: {(await process.StandardError.ReadToEndAsync()).Trim()}"
                );
            }

            await Task.Delay(Poll);
        }

        _ = RelayMessagesAsync(process);
        return connection;
    }

    private async Task RelayMessagesAsync(Process process)
    {
        using (process)
        {
            while (await process.StandardError.ReadLineAsync() is { } line)
            {
                log.LogWarning("{Line}", line);
            }
        }
    }
}
