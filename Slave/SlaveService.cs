using Grpc.Net.Client;
using IOFlow.Protocol;
using IOFlow.Protocol.Control;
using IOFlow.Slave.Fuse;
using Microsoft.Extensions.Logging;

namespace IOFlow.Slave;

public sealed record SlaveOptions(string Host, string StateFolder, Uri Controller, IReadOnlyList<FuseShare> Shares);

/// <summary>The service on each machine: runs its stages, and relays between them and the controller.</summary>
public sealed class SlaveService : IAsyncDisposable
{
    private readonly CancellationTokenSource _stopping = new();
    private readonly List<(IStage Stage, Task Relay)> _running = [];
    private readonly IDisposable _stateFolder;
    private readonly GrpcChannel _controller;

    private SlaveService(SlaveOptions options)
    {
        _stateFolder = StateFolder.Claim(options.StateFolder, "slave");
        _controller = ControllerAddress.Connect(options.Controller);
    }

    /// <summary>Faults if a relay fails in a way that it cannot recover from.</summary>
    public Task Failure => Task.WhenAny(_running.Select(each => each.Relay)).Unwrap();

    /// <summary>Returns when every stage is serving. They start in order, so one may be the next one's backing.</summary>
    public static async Task<SlaveService> StartAsync(SlaveOptions options, TimeProvider time, ILogger log)
    {
        if (options.Shares.GroupBy(share => share.Mount).FirstOrDefault(same => same.Count() > 1) is { } repeated)
        {
            throw new IOFlowException($"two shares have the mount point {repeated.Key}");
        }

        SlaveService slave = new(options);
        IStage[] stages = [.. options.Shares.Select(share => new FuseStage(share, log))];
        Registration identity = new() { Host = options.Host, HostStages = { stages.Select(stage => stage.Name) } };
        try
        {
            foreach (IStage stage in stages)
            {
                StageRelay relay = new(
                    stage,
                    identity,
                    new RuleCache(options.StateFolder, stage.Name),
                    slave._controller,
                    time,
                    log
                );
                slave._running.Add((stage, relay.RunAsync(slave._stopping.Token)));
                await await Task.WhenAny(relay.Started, slave._running[^1].Relay);
            }

            return slave;
        }
        catch
        {
            await slave.DisposeAsync();
            throw;
        }
    }

    /// <summary>Drains and unmounts the stages.</summary>
    public async ValueTask DisposeAsync()
    {
        await _stopping.CancelAsync();
        await Task.WhenAll(_running.Select(each => each.Relay)).ConfigureAwait(ConfigureAwaitOptions.SuppressThrowing);
        foreach ((IStage stage, _) in Enumerable.Reverse(_running))
        {
            await stage.StopAsync();
        }

        _controller.Dispose();
        _stateFolder.Dispose();
        _stopping.Dispose();
    }
}
