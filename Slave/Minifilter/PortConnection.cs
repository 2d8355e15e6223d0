using IOFlow.Protocol.Control;
using IOFlow.Protocol.Wire;

namespace IOFlow.Slave.Minifilter;

/// <summary>Throws <see cref="IOException"/> with the port's HRESULT.</summary>
internal delegate IStageConnection StageConnector(Role role, Action<StageReply> onEvent);

/// <summary>The control messages over the filter port. Events have a connection of their own, since a call blocks one.</summary>
internal sealed class PortConnection : IStageConnection
{
    private readonly TaskCompletionSource _closed = new(TaskCreationOptions.RunContinuationsAsynchronously);
    private readonly byte[] _reply = new byte[1024 * 1024];
    private readonly FilterPort _calls;
    private readonly FilterPort _events;
    private readonly Thread _listener;

    private PortConnection(FilterPort calls, FilterPort events, Action<StageReply> onEvent)
    {
        (_calls, _events) = (calls, events);
        _listener = new Thread(() => Listen(onEvent)) { IsBackground = true, Name = "IOFlow events" };
        _listener.Start();
    }

    public Task Closed => _closed.Task;

    public static PortConnection Open(string port, Role role, Action<StageReply> onEvent)
    {
        FilterPort calls = new(port, role, PortPurpose.Calls);
        try
        {
            return new PortConnection(calls, new FilterPort(port, role, PortPurpose.Events), onEvent);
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
                        return new StageReply(_calls.Send(message, _reply));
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

    /// <summary>Waits out the poll for events, at most 500 ms, so that the stage is then free for the next slave.</summary>
    public void Dispose()
    {
        _closed.TrySetResult();
        _listener.Join();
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
                if (_events.Send(poll, buffer) is { Length: > 0 } message)
                {
                    onEvent(new StageReply(message));
                }
            }
        }
        catch (IOException)
        {
            _closed.TrySetResult();
        }
    }
}
