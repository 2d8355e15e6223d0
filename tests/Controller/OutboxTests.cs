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

    private sealed class DeafSlave : IServerStreamWriter<ControllerMessage>
    {
        public TaskCompletionSource<CancellationToken> Written { get; } =
            new(TaskCreationOptions.RunContinuationsAsynchronously);

        public WriteOptions? WriteOptions { get; set; }

        public Task WriteAsync(ControllerMessage message) => WriteAsync(message, CancellationToken.None);

        public Task WriteAsync(ControllerMessage message, CancellationToken cancellationToken)
        {
            Written.TrySetResult(cancellationToken);
            return Task.Delay(Timeout.Infinite, cancellationToken);
        }
    }
}
