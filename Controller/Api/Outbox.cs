using System.Threading.Channels;
using Grpc.Core;
using IOFlow.Protocol.Control;

namespace IOFlow.Controller.Api;

/// <summary>What goes to one slave: batches, with heartbeats in between. Nothing that sends waits for the slave.</summary>
internal sealed class Outbox : IAsyncDisposable
{
    /// <summary>More than a stage may leave unanswered, so only a slave that answers without reading fills it.</summary>
    private const int Room = 16;
    private const int LargeBytes = 64 * 1024;
    private static readonly TimeSpan Pulse = TimeSpan.FromMilliseconds(500);
    private static readonly TimeSpan Grace = TimeSpan.FromSeconds(2);

    private readonly Channel<Batch?> _waiting = Channel.CreateBounded<Batch?>(Room);
    private readonly CancellationTokenSource _ending;
    private readonly PeriodicTimer _timer;
    private readonly TimeProvider _time;
    private readonly Task _writing;
    private readonly Task _beating;
    private volatile bool _overflowed;

    /// <param name="isWanted">Asked at each heartbeat. The call ends when it is not.</param>
    public Outbox(
        IServerStreamWriter<ControllerMessage> slave,
        Func<bool> isWanted,
        Func<TimeSpan> reportSpacing,
        TimeProvider time,
        params CancellationToken[] endings
    )
    {
        _ending = CancellationTokenSource.CreateLinkedTokenSource(endings);
        (_time, _timer) = (time, new(Pulse, time));

        // The first heartbeat says how seldom to report, which matters most when a whole fleet calls at once.
        _waiting.Writer.TryWrite(null);
        (_writing, _beating) = (WriteAsync(slave, reportSpacing), BeatAsync(isWanted));
    }

    public CancellationToken Ending => _ending.Token;

    public void Send(Batch batch) => _overflowed = _overflowed || !_waiting.Writer.TryWrite(batch);

    public async ValueTask DisposeAsync()
    {
        _timer.Dispose();
        _waiting.Writer.TryComplete();

        // Cancelling a write resets the stream, and the slave would not learn why its call has ended.
        Task both = Task.WhenAll(_writing, _beating);
        await both.WaitAsync(Grace, _time).ConfigureAwait(ConfigureAwaitOptions.SuppressThrowing);
        await _ending.CancelAsync();
        await both.ConfigureAwait(ConfigureAwaitOptions.SuppressThrowing);
        _ending.Dispose();
    }

    private async Task BeatAsync(Func<bool> isWanted)
    {
        while (await _timer.WaitForNextTickAsync(Ending))
        {
            if (!isWanted() || _overflowed)
            {
                await _ending.CancelAsync();
                return;
            }

            _ = _waiting.Reader.Count == 0 && _waiting.Writer.TryWrite(null);
        }
    }

    private async Task WriteAsync(IServerStreamWriter<ControllerMessage> slave, Func<TimeSpan> reportSpacing)
    {
        await foreach (Batch? batch in _waiting.Reader.ReadAllAsync(Ending))
        {
            int size = batch?.CalculateSize() ?? 0;
            if (batch is null || size > LargeBytes)
            {
                Heartbeat beat = new()
                {
                    NextBytes = (uint)size,
                    ReportSpacingMs = (uint)reportSpacing().TotalMilliseconds,
                    TakesSteps = true,
                };
                await slave.WriteAsync(new ControllerMessage { Heartbeat = beat }, Ending);
            }

            if (batch is not null)
            {
                await slave.WriteAsync(new ControllerMessage { Batch = batch }, Ending);
            }
        }
    }
}
