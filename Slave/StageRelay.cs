using System.Threading.Channels;
using Grpc.Core;
using Grpc.Net.Client;
using IOFlow.Protocol;
using IOFlow.Protocol.Control;
using IOFlow.Protocol.Wire;
using Microsoft.Extensions.Logging;

namespace IOFlow.Slave;

/// <summary>Keeps one stage running and attached to the controller, through the loss of either.</summary>
internal sealed class StageRelay(
    IStage stage,
    string host,
    RuleCache cache,
    GrpcChannel controller,
    TimeProvider time,
    ILogger log
)
{
    private static readonly TimeSpan RetryPeriod = TimeSpan.FromMilliseconds(250);
    private static readonly TimeSpan RestartPause = TimeSpan.FromSeconds(1);
    private static readonly TimeSpan AmendPeriod = TimeSpan.FromMilliseconds(500);

    /// <summary>Slices made for a moment's demand are kept through a controller's restart, but no longer.</summary>
    private static readonly TimeSpan RestAfter = TimeSpan.FromSeconds(10);

    private readonly Channel<bool> _events = Channel.CreateBounded<bool>(1);
    private readonly TaskCompletionSource _started = new(TaskCreationOptions.RunContinuationsAsynchronously);
    private long _detachedAt = time.GetTimestamp();
    private volatile bool _attached;

    /// <summary>Completes when the stage is serving, with its cached rules if it was not running before.</summary>
    public Task Started => _started.Task;

    /// <summary>Whether the stage ends with this relay. If not, the controller must go on counting on it.</summary>
    public bool EndsStage { get; set; } = true;

    /// <summary>Throws only if the stage cannot be started the first time.</summary>
    public async Task RunAsync(CancellationToken stopping)
    {
        try
        {
            cache.Load();
        }
        catch (IOException error)
        {
            log.LogWarning("Ignoring {Path}: {Error}", cache.FilePath, error.Message);
        }

        while (!stopping.IsCancellationRequested)
        {
            try
            {
                using IStageConnection connection = await stage.ConnectAsync(
                    () => _events.Writer.TryWrite(true),
                    stopping
                );
                await ServeAsync(connection, stopping);
            }
            catch (OperationCanceledException) when (stopping.IsCancellationRequested)
            {
                return;
            }
            catch (Exception error) when (error is IOException or IOFlowException && Started.IsCompleted)
            {
                log.LogWarning(
                    "Lost the stage at {Stage}, and will start it again: {Error}",
                    stage.Name,
                    error.Message
                );
                await Task.Delay(RestartPause, time, stopping).ConfigureAwait(ConfigureAwaitOptions.SuppressThrowing);
            }
        }
    }

    private async Task ServeAsync(IStageConnection connection, CancellationToken stopping)
    {
        using StageKeeper keeper = new(connection, cache, time, log);
        StageReply info = await keeper.StartAsync(stopping);
        _started.TrySetResult();
        Registration registration = new()
        {
            Host = host,
            Stage = stage.Name,
            Role = info.Role,
            Devices = { info.Devices },
        };

        using CancellationTokenSource ending = CancellationTokenSource.CreateLinkedTokenSource(stopping);
        Task[] loops = [AttachAsync(keeper, registration, ending.Token, stopping), AmendAsync(keeper, ending.Token)];
        Task first = await Task.WhenAny([.. loops, connection.Closed]);
        await ending.CancelAsync();
        await Task.WhenAll(loops).ConfigureAwait(ConfigureAwaitOptions.SuppressThrowing);
        await keeper.SaveAsync();
        await first;
        throw new IOException("it closed its socket");
    }

    private async Task AmendAsync(StageKeeper keeper, CancellationToken cancellation)
    {
        while (true)
        {
            await Task.Delay(AmendPeriod, time, cancellation);
            await keeper.AmendAsync(rest: !_attached && time.GetElapsedTime(_detachedAt) >= RestAfter, cancellation);
            await keeper.SaveAsync();
        }
    }

    private async Task AttachAsync(
        StageKeeper keeper,
        Registration registration,
        CancellationToken ending,
        CancellationToken stopping
    )
    {
        for (bool warned = false; ; await Task.Delay(RetryPeriod, time, ending))
        {
            using ControllerSession session = new(
                new StageControl.StageControlClient(controller).Attach(cancellationToken: CancellationToken.None),
                stage,
                keeper,
                _events.Reader,
                time
            );
            try
            {
                await session.RunAsync(registration.Clone(), onBatch: () => _attached = true, ending);
            }
            catch (OperationCanceledException) when (stopping.IsCancellationRequested && EndsStage)
            {
                await session.SayFarewellAsync().ConfigureAwait(ConfigureAwaitOptions.SuppressThrowing);
                throw;
            }
            catch (Exception error)
                when (error is RpcException or InvalidOperationException && !ending.IsCancellationRequested)
            {
                if (_attached || !warned)
                {
                    string cause = error is RpcException { Status: var status }
                        ? status.DebugException?.Message ?? status.Detail
                        : error.Message;
                    log.LogWarning("No controller for {Stage}, which keeps its rules: {Cause}", stage.Name, cause);
                    warned = true;
                }
            }
            finally
            {
                _detachedAt = _attached ? time.GetTimestamp() : _detachedAt;
                _attached = false;
            }
        }
    }
}
