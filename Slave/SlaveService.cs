using Grpc.Net.Client;
using IOFlow.Protocol;
using IOFlow.Slave.Fuse;
using Microsoft.Extensions.Logging;

namespace IOFlow.Slave;

public sealed record SlaveOptions(string Host, string StateFolder, Uri Controller, IReadOnlyList<FuseShare> Shares);

/// <summary>The service on each machine: runs its stages, and relays between them and the controller.</summary>
public sealed class SlaveService : IAsyncDisposable
{
    private readonly CancellationTokenSource _stopping = new();
    private readonly List<(IStage Stage, StageRelay Relay, Task Run)> _running = [];
    private readonly IDisposable _stateFolder;
    private readonly GrpcChannel _controller;

    private SlaveService(SlaveOptions options)
    {
        _stateFolder = StateFolder.Claim(options.StateFolder, "slave");
        _controller = ControllerAddress.Connect(options.Controller);
    }

    /// <summary>Faults if a relay fails in a way that it cannot recover from.</summary>
    public Task Failure => Task.WhenAny(_running.Select(each => each.Run)).Unwrap();

    /// <summary>Returns when every stage is serving. They start in order, so one may be the next one's backing.</summary>
    public static async Task<SlaveService> StartAsync(SlaveOptions options, TimeProvider time, ILogger log)
    {
        if (options.Shares.GroupBy(share => share.Mount).FirstOrDefault(same => same.Count() > 1) is { } repeated)
        {
            throw new IOFlowException($"two shares have the mount point {repeated.Key}");
        }

        string state = $"{Path.GetFullPath(options.StateFolder)}/";
        if (
            options.Shares.FirstOrDefault(share => state.StartsWith($"{share.Mount}/", StringComparison.Ordinal)) is
            { } over
        )
        {
            throw new IOFlowException($"the state folder is under the mount point {over.Mount}, which would hide it");
        }

        SlaveService slave = new(options);
        try
        {
            foreach (FuseStage stage in options.Shares.Select(share => new FuseStage(share, log)))
            {
                StageRelay relay = new(
                    stage,
                    options.Host,
                    new RuleCache(options.StateFolder, stage.Name),
                    slave._controller,
                    time,
                    log
                );
                slave._running.Add((stage, relay, relay.RunAsync(slave._stopping.Token)));
                await await Task.WhenAny(relay.Started, slave._running[^1].Run);
            }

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

    /// <summary>Drains and unmounts the stages.</summary>
    public async ValueTask DisposeAsync()
    {
        await _stopping.CancelAsync();
        await Task.WhenAll(_running.Select(each => each.Run)).ConfigureAwait(ConfigureAwaitOptions.SuppressThrowing);
        foreach ((IStage stage, _, _) in _running.Where(each => each.Relay.EndsStage).Reverse())
        {
            await stage.StopAsync();
        }

        _controller.Dispose();
        _stateFolder.Dispose();
        _stopping.Dispose();
    }
}
