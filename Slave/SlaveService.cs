using System.Net;
using System.Runtime.Versioning;
using IOFlow.Policies.Language;
using IOFlow.Protocol;
using IOFlow.Protocol.Control;
using IOFlow.Protocol.Wire;
using IOFlow.Slave.Fuse;
using IOFlow.Slave.Latency;
using IOFlow.Slave.Minifilter;
using IOFlow.Slave.Ndis;
using IOFlow.Slave.Scanning;
using IOFlow.Slave.Windows;
using Microsoft.Extensions.Logging;

namespace IOFlow.Slave;

/// <param name="Account">The name or SID as which this host opens files on others; null for its machine account.</param>
public sealed record SlaveOptions(string Host, string StateFolder, ControllerAccess Controller, string? Account = null)
{
    /// <summary>For when the controller does not know this host. Not public, so that printing the options does not show it.</summary>
    public string? JoinToken { internal get; init; }

    public ScanOptions Scanning { get; init; } = ScanOptions.None;

    /// <summary>Where it answers probes; null if it does not.</summary>
    public IPEndPoint? Probes { get; init; }
}

/// <summary>The service on each machine: runs its stages, and relays between them and the controller.</summary>
public sealed class SlaveService : IAsyncDisposable
{
    private readonly CancellationTokenSource _stopping = new();
    private readonly List<(IStage Stage, StageRelay Relay, Task Run)> _running = [];
    private readonly IDisposable _stateFolder;
    private readonly ScanService _noScans = new(ScanOptions.None, [], TimeProvider.System);
    private readonly ControllerLink _controller;
    private readonly BypassSwitch _bypass;
    private Task? _confirming;
    private readonly ScanService _scans;
    private readonly PathService _paths;
    private MachineWatcher? _machine;

    private SlaveService(SlaveOptions options, Func<string, string?> identityOf, TimeProvider time, ILogger log)
    {
        _scans = new ScanService(options.Scanning, options.Scanning.CheckAndFindAccounts(identityOf), time);
        _stateFolder = StateFolder.Claim(options.StateFolder, "slave");
        try
        {
            (_controller, _bypass) = (new ControllerLink(options), new BypassSwitch(options.StateFolder));
            _paths = new PathService(options.Probes, time, log);
        }
        catch
        {
            _stateFolder.Dispose();
            throw;
        }
    }

    /// <summary>Faults if a part fails in a way that it cannot recover from.</summary>
    public Task Failure =>
        Task.WhenAny(_running.Select(each => each.Run).Append(_machine?.Failure).OfType<Task>()).Unwrap();

    /// <summary>Returns when every stage is serving. They start in order, so one may be the next one's backing.</summary>
    public static async Task<SlaveService> StartFuseAsync(
        SlaveOptions options,
        IReadOnlyList<FuseShare> shares,
        TimeProvider time,
        ILogger log
    )
    {
        if (shares.GroupBy(share => share.Mount).FirstOrDefault(same => same.Count() > 1) is { } repeated)
        {
            throw new IOFlowException($"two shares have the mount point {repeated.Key}");
        }

        string state = $"{Path.GetFullPath(options.StateFolder)}/";
        if (shares.FirstOrDefault(share => state.StartsWith($"{share.Mount}/", StringComparison.Ordinal)) is { } over)
        {
            throw new IOFlowException($"the state folder is under the mount point {over.Mount}, which would hide it");
        }

        SlaveService slave = new(options, FuseStage.IdentityOf, time, log);
        try
        {
            foreach (FuseStage stage in shares.Select(share => new FuseStage(share, options.Host, time, log)))
            {
                await slave.RunAsync(stage, options, time, log);
            }

            slave._confirming = slave.ConfirmBypassAsync(time);
            return slave;
        }
        catch
        {
            // A start that fails changes nothing, so stages that were serving before it go on.
            slave._running.ForEach(each => each.Relay.EndsStage = !each.Stage.WasTakenOver);
            await slave.DisposeAsync();
            throw;
        }
    }

    /// <summary>Returns when each stage of the two drivers is serving, or has been found missing and is waited for.</summary>
    [SupportedOSPlatform("windows")]
    public static Task<SlaveService> StartDriversAsync(SlaveOptions options, TimeProvider time, ILogger log) =>
        StartDriversAsync(options, ConnectToDriver, new WindowsMachine(), time, log);

    internal static DriverConnection ConnectToDriver(Role role, Action<StageReply> onEvent) =>
        role == Role.Network
            ? ControlDevice.Connect(code => new ControlDevice(code), onEvent)
            : FilterPort.Connect(FilterPort.DefaultName, role, onEvent);

    internal static async Task<SlaveService> StartDriversAsync(
        SlaveOptions options,
        StageConnector connect,
        IMachine machine,
        TimeProvider time,
        ILogger log,
        string port = FilterPort.DefaultName
    )
    {
        SlaveService slave = new(
            options,
            account => Identity.IsSid(account) ? account.ToUpperInvariant() : machine.AccountSid(account),
            time,
            log
        );
        try
        {
            slave._machine = await MachineWatcher.StartAsync(machine, options, time, log);
            AccountNames names = new(machine.AccountName, time);
            foreach (Role role in (Role[])[Role.Client, Role.Server, Role.Guest])
            {
                MinifilterStage stage = new(role, connect, port, options.Host, slave._machine, names, time, log);
                await await Task.WhenAny(slave.RunAsync(stage, options, time, log), stage.FoundMissing);
            }

            NetworkStage network = new(connect, slave._machine, names, time, log);
            await await Task.WhenAny(slave.RunAsync(network, options, time, log), network.FoundMissing);
            slave._confirming = slave.ConfirmBypassAsync(time);
            return slave;
        }
        catch
        {
            await slave.DisposeAsync();
            throw;
        }
    }

    /// <summary>Drains and unmounts FUSE stages. A driver goes on under the rules that it has.</summary>
    public async ValueTask DisposeAsync()
    {
        await _stopping.CancelAsync();
        await Task.WhenAll(_running.Select(each => each.Run).Append(_confirming).OfType<Task>())
            .ConfigureAwait(ConfigureAwaitOptions.SuppressThrowing);
        foreach ((IStage stage, _, _) in _running.Where(each => each.Relay.EndsStage).Reverse())
        {
            await stage.StopAsync();
        }

        _machine?.Dispose();
        _noScans.Dispose();
        _scans.Dispose();
        _paths.Dispose();
        _controller.Dispose();
        _stateFolder.Dispose();
        _stopping.Dispose();
    }

    private async Task ConfirmBypassAsync(TimeProvider time)
    {
        for (; ; await _bypass.NextLookAsync(time, _stopping.Token))
        {
            bool on = _bypass.IsOn;
            try
            {
                if (_running.All(each => each.Relay.Follows(on)))
                {
                    _bypass.Confirm(on);
                }
            }
            catch (IOException)
            {
                // The command that waits for it says so.
            }
        }
    }

    /// <summary>Starts the stage's relay, and returns when the stage is serving.</summary>
    private Task RunAsync(IStage stage, SlaveOptions options, TimeProvider time, ILogger log)
    {
        StageRelay relay = new(
            stage,
            options.Host,
            new RuleCache(options.StateFolder, stage.Name),
            _controller,
            _bypass,
            stage is NetworkStage ? _noScans : _scans,
            _paths,
            time,
            log
        );
        _running.Add((stage, relay, relay.RunAsync(_stopping.Token)));
        return Task.WhenAny(relay.Started, _running[^1].Run).Unwrap();
    }
}
