using Grpc.Core;
using IOFlow.Controller.Api;
using IOFlow.Lab;
using IOFlow.Protocol.Control;
using Microsoft.Extensions.Time.Testing;

namespace IOFlow.Tests.Controller;

public sealed class OutboxTests
{
    [Fact]
    public async Task Dispose_WhileTheSlaveDoesNotRead_CancelsTheWriteOnlyAfterTwoSeconds()
    {
        (FakeTimeProvider time, DeafSlave slave) = (new(), new());
        Outbox outbox = new(slave, () => true, () => TimeSpan.Zero, time, CancellationToken.None);
        outbox.Send(new Batch());
        CancellationToken write = await slave.Written.Task.WaitAsync(Deployment.Patience);

        Task disposing = outbox.DisposeAsync().AsTask();
        time.Advance(TimeSpan.FromSeconds(1.9));
        Assert.False(write.IsCancellationRequested);

        time.Advance(TimeSpan.FromSeconds(0.1));
        await disposing.WaitAsync(Deployment.Patience);
        Assert.True(write.IsCancellationRequested);
    }

    [Fact]
    public async Task New_BeforeAnyTimeHasPassed_SaysHowSeldomToReport()
    {
        DeafSlave slave = new();
        using CancellationTokenSource ending = new();
        await using Outbox outbox = new(
            slave,
            () => true,
            () => TimeSpan.FromSeconds(1),
            new FakeTimeProvider(),
            ending.Token
        );

        await slave.Written.Task.WaitAsync(Deployment.Patience);
        await ending.CancelAsync();

        Assert.Equal(1000u, slave.Last?.Heartbeat.ReportSpacingMs);
    }

    private sealed class DeafSlave : IServerStreamWriter<ControllerMessage>
    {
        public TaskCompletionSource<CancellationToken> Written { get; } =
            new(TaskCreationOptions.RunContinuationsAsynchronously);

        public ControllerMessage? Last { get; private set; }

        public WriteOptions? WriteOptions { get; set; }

        public Task WriteAsync(ControllerMessage message) => WriteAsync(message, CancellationToken.None);

        public Task WriteAsync(ControllerMessage message, CancellationToken cancellationToken)
        {
            Last = message;
            Written.TrySetResult(cancellationToken);
            return Task.Delay(Timeout.Infinite, cancellationToken);
        }
    }
}
