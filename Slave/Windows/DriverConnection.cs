using IOFlow.Protocol.Control;
using IOFlow.Protocol.Wire;

namespace IOFlow.Slave.Windows;

/// <summary>Throws <see cref="IOException"/> with the driver's HRESULT.</summary>
internal delegate IStageConnection StageConnector(Role role, Action<StageReply> onEvent);

/// <summary>The control messages to a driver. Events have a channel of their own, since a call blocks one.</summary>
internal sealed class DriverConnection : IStageConnection
{
    private readonly TaskCompletionSource _closed = new(TaskCreationOptions.RunContinuationsAsynchronously);
    private readonly byte[] _reply;
    private readonly IDriverChannel _calls;
    private readonly IDriverChannel _events;
    private readonly Thread _listener;

    private DriverConnection(IDriverChannel calls, IDriverChannel events, int replyBytes, Action<StageReply> onEvent)
    {
        (_calls, _events, _reply) = (calls, events, new byte[replyBytes]);
        _listener = new Thread(() => Listen(onEvent)) { IsBackground = true, Name = "IOFlow events" };
        _listener.Start();
    }

    public Task Closed => _closed.Task;

    /// <summary>Takes the channel for calls over, also if it then fails to open the other.</summary>
    public static DriverConnection Open(
        IDriverChannel calls,
        Func<IDriverChannel, IDriverChannel> openEvents,
        int replyBytes,
        Action<StageReply> onEvent
    )
    {
        try
        {
            return new DriverConnection(calls, openEvents(calls), replyBytes, onEvent);
        }
        catch
        {
            calls.Dispose();
            throw;
        }
    }

    public Task<StageReply> CallAsync(byte[] message, CancellationToken cancellation) =>
        Task.Run(
            () =>
            {
                try
                {
                    lock (_reply)
                    {
                        return new StageReply(_reply[.._calls.Exchange(message, _reply)]);
                    }
                }
                catch (IOException)
                {
                    _closed.TrySetResult();
                    throw;
                }
            },
            cancellation
        );

    /// <summary>Waits for the request for events to end, so that the stage is then free for the next slave.</summary>
    public void Dispose()
    {
        _closed.TrySetResult();
        do
        {
            _events.Interrupt();
        } while (!_listener.Join(TimeSpan.FromMilliseconds(20)));

        _events.Dispose();
        _calls.Dispose();
    }

    private void Listen(Action<StageReply> onEvent)
    {
        (byte[] poll, byte[] buffer) = (new byte[4], new byte[64 * 1024]);
        try
        {
            while (!Closed.IsCompleted)
            {
                if (_events.Exchange(poll, buffer) is > 0 and int length)
                {
                    onEvent(new StageReply(buffer[..length]));
                }
            }
        }
        catch (IOException)
        {
            _closed.TrySetResult();
        }
    }
}
