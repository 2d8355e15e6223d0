using System.Collections.Concurrent;
using System.Threading.Channels;
using Grpc.Core;
using Grpc.Net.Client;
using IOFlow.Protocol;
using IOFlow.Protocol.Control;
using IOFlow.Protocol.Wire;
using IOFlow.Slave.Latency;
using IOFlow.Slave.Scanning;
using Microsoft.Extensions.Logging;

namespace IOFlow.Slave;

/// <summary>Keeps one stage running and attached to the controller, through the loss of either.</summary>
internal sealed class StageRelay(
    IStage stage,
    string host,
    RuleCache cache,
    ControllerLink controller,
    BypassSwitch bypass,
    ScanService scans,
    PathService paths,
    TimeProvider time,
    ILogger log
)
{
    private static readonly TimeSpan RetryPeriod = TimeSpan.FromMilliseconds(100);
    private static readonly TimeSpan RetryAfterRefusal = TimeSpan.FromSeconds(1);
    private static readonly TimeSpan RestartPause = TimeSpan.FromSeconds(1);

    /// <summary>Slices made for a moment's demand are kept through a controller's restart, but no longer.</summary>
    private static readonly TimeSpan RestAfter = TimeSpan.FromSeconds(10);

    private readonly Nudges _nudges = new(time);
    private readonly Channel<bool> _deviceEvents = Channel.CreateBounded<bool>(1);
    private readonly TaskCompletionSource _started = new(TaskCreationOptions.RunContinuationsAsynchronously);
    private long _detachedAt = time.GetTimestamp();
    private volatile bool _attached;
    private ScanAlerts? _alerts;
    private volatile StageKeeper? _keeper;

    /// <summary>Completes when the stage is serving, with its cached rules if it was not running before.</summary>
    public Task Started => _started.Task;

    /// <summary>Whether the stage ends with this relay. If not, the controller must go on counting on it.</summary>
    public bool EndsStage { get; set; } = !stage.IsInDriver;

    private ScanAlerts Alerts => _alerts ??= new(stage.Name, () => _nudges.Raise(), time, log);

    public bool Follows(bool bypassed) => _keeper is { } keeper ? keeper.Info.IsBypassed == bypassed : stage.IsAbsent;

    /// <summary>Throws only if the stage cannot be started the first time, or this account may not use it.</summary>
    public async Task RunAsync(CancellationToken stopping)
    {
        try
        {
            cache.Load();
        }
        catch (IOException error)
        {
            log.LogWarning(SlaveEvents.StateFile, "Ignoring {Path}: {Error}", cache.FilePath, error.Message);
        }

        while (!stopping.IsCancellationRequested)
        {
            try
            {
                using IStageConnection connection = await stage.ConnectAsync(OnEvent, stopping);
                await ServeAsync(connection, stopping);
            }
            catch (OperationCanceledException) when (stopping.IsCancellationRequested)
            {
                return;
            }
            catch (Exception error)
                when (error is IOException or IOFlowException && (Started.IsCompleted || stage.IsInDriver))
            {
                log.LogWarning(
                    SlaveEvents.StageLost,
                    "Lost the stage {Stage}, and will {Remedy}: {Error}",
                    stage.Name,
                    stage.IsInDriver ? "wait for it" : "start it again",
                    error.Message
                );
                _started.TrySetResult();
                await Task.Delay(RestartPause, time, stopping).ConfigureAwait(ConfigureAwaitOptions.SuppressThrowing);
            }
        }
    }

    private void OnEvent(StageReply news)
    {
        if (news.DevicesChanged)
        {
            _deviceEvents.Writer.TryWrite(true);
        }
        else
        {
            _nudges.Raise(urgent: news.HasRuleMiss);
        }
    }

    private async Task ServeAsync(IStageConnection connection, CancellationToken stopping)
    {
        using StageKeeper keeper = new(connection, stage.ComposeDirectory, cache, time, log);
        _deviceEvents.Reader.TryRead(out _);
        await keeper.StartAsync(stopping);
        await FollowSwitchAsync(keeper, stopping);
        List<string> hops = await keeper.OfferAsync(scans.Names, stopping);
        _keeper = keeper;
        _started.TrySetResult();

        using CancellationTokenSource ending = CancellationTokenSource.CreateLinkedTokenSource(stopping);
        Task[] loops =
        [
            AttachAsync(keeper, connection.Closed, ending.Token, stopping),
            AmendAsync(keeper, ending.Token),
            FollowDevicesAsync(keeper, ending.Token),
            FollowMachineAsync(keeper, ending.Token),
            scans.ServeAsync(stage, hops, Alerts, ending.Token),
        ];
        Task first = await Task.WhenAny([.. loops, connection.Closed]);
        _keeper = null;
        await ending.CancelAsync();
        await Task.WhenAll(loops).ConfigureAwait(ConfigureAwaitOptions.SuppressThrowing);
        await keeper.SaveAsync(isLast: true);
        await first;
        throw new IOException("it closed the connection");
    }

    private async Task AmendAsync(StageKeeper keeper, CancellationToken cancellation)
    {
        while (true)
        {
            await bypass.NextLookAsync(time, cancellation);
            await FollowSwitchAsync(keeper, cancellation);
            await keeper.AmendAsync(rest: !_attached && time.GetElapsedTime(_detachedAt) >= RestAfter, cancellation);
            await keeper.SaveAsync();
        }
    }

    private async Task FollowSwitchAsync(StageKeeper keeper, CancellationToken cancellation)
    {
        bool on = bypass.IsOn;
        if (on != keeper.Info.IsBypassed && keeper.Info.Features.Contains(Feature.Bypass))
        {
            await keeper.SetBypassAsync(on, cancellation);
            log.LogWarning(SlaveEvents.Bypass, "The bypass is {Position} at {Stage}", on ? "on" : "off", stage.Name);
            _nudges.Raise();
        }
    }

    private async Task FollowDevicesAsync(StageKeeper keeper, CancellationToken cancellation)
    {
        await foreach (bool _ in _deviceEvents.Reader.ReadAllAsync(cancellation))
        {
            await keeper.RefreshAsync(devicesChanged: true, cancellation);
            _nudges.Raise();
        }
    }

    private async Task FollowMachineAsync(StageKeeper keeper, CancellationToken cancellation)
    {
        while (true)
        {
            Task changed = stage.NextChange;
            await keeper.RefreshAsync(devicesChanged: false, cancellation);
            _nudges.Raise();
            await changed.WaitAsync(cancellation);
        }
    }

    private async Task AttachAsync(
        StageKeeper keeper,
        Task closed,
        CancellationToken ending,
        CancellationToken stopping
    )
    {
        ConcurrentDictionary<EventId, bool> warned = [];
        void OnBatch()
        {
            if (!warned.IsEmpty)
            {
                log.LogInformation(SlaveEvents.ControllerFound, "The controller is back for {Stage}", stage.Name);
                warned.Clear();
            }

            _attached = true;
        }

        void OnFailure(string cause, bool refused)
        {
            EventId kind = refused ? SlaveEvents.ControllerRefuses : SlaveEvents.ControllerLost;
            if (warned.TryAdd(kind, true))
            {
                log.LogWarning(kind, "No controller for {Stage}, which keeps its rules: {Cause}", stage.Name, cause);
            }
        }

        for (bool refused = false; ; await Task.Delay(refused ? RetryAfterRefusal : RetryPeriod, time, ending))
        {
            using GrpcChannel channel = await controller.FindAsync(OnFailure, ending);
            using PathSession ordered = paths.Begin(stage, keeper);
            using ControllerSession session = new(
                new StageControl.StageControlClient(channel).Attach(cancellationToken: CancellationToken.None),
                host,
                stage,
                keeper,
                scans,
                Alerts,
                ordered,
                _nudges,
                controller.SilenceLimit,
                time
            );
            try
            {
                await session.RunAsync(OnBatch, ending);
            }
            catch (Exception error)
                when (error is OperationCanceledException or IOException
                    && (stage.IsInDriver ? closed.IsCompleted : stopping.IsCancellationRequested && EndsStage)
                )
            {
                await session.SayFarewellAsync().ConfigureAwait(ConfigureAwaitOptions.SuppressThrowing);
                throw;
            }
            catch (Exception error)
                when (error is RpcException or InvalidOperationException && !ending.IsCancellationRequested)
            {
                refused =
                    error is RpcException { StatusCode: StatusCode.InvalidArgument or StatusCode.PermissionDenied };
                OnFailure(error is RpcException failure ? ControllerAccess.CauseOf(failure) : error.Message, refused);
            }
            finally
            {
                _detachedAt = _attached ? time.GetTimestamp() : _detachedAt;
                _attached = false;
            }
        }
    }
}
