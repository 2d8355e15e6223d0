using System.Buffers.Binary;
using System.Net.Sockets;
using System.Threading.Channels;
using IOFlow.Protocol.Wire;

namespace IOFlow.Slave.Fuse;

/// <summary>The control messages over a Unix socket. Replies come in order; events come in between.</summary>
internal sealed class SocketConnection : IStageConnection
{
    private const int LargestReply = 16 * 1024 * 1024;

    private readonly NetworkStream _stream;
    private readonly Channel<StageReply> _replies = Channel.CreateUnbounded<StageReply>();
    private readonly SemaphoreSlim _oneCall = new(1);

    private SocketConnection(NetworkStream stream, Action<StageReply> onEvent)
    {
        const int SolSocket = 1,
            SoPeerCred = 17;
        Span<byte> credentials = stackalloc byte[12];
        stream.Socket.GetRawSocketOption(SolSocket, SoPeerCred, credentials);
        ProcessId = BitConverter.ToInt32(credentials);
        _stream = stream;
        Closed = ReceiveAsync(onEvent);
    }

    /// <summary>The stage's process; 0 if it is in another PID namespace.</summary>
    public int ProcessId { get; }

    public Task Closed { get; }

    /// <summary>Null if nothing listens at the path.</summary>
    public static SocketConnection? TryConnect(string path, Action<StageReply> onEvent)
    {
        try
        {
            return new SocketConnection(UnixSocket.Connect(path), onEvent);
        }
        catch (IOException)
        {
            return null;
        }
    }

    public async Task<StageReply> CallAsync(byte[] message, CancellationToken cancellation)
    {
        await _oneCall.WaitAsync(cancellation);
        Task<StageReply> exchange = ExchangeAsync(message);
        return await exchange.WaitAsync(cancellation);
    }

    public void Dispose() => _stream.Dispose();

    // Runs to its end even if the caller gives up, or the next call would get this one's reply.
    private async Task<StageReply> ExchangeAsync(byte[] message)
    {
        try
        {
            await _stream.WriteAsync(message);
            return await _replies.Reader.ReadAsync();
        }
        catch (Exception error) when (error is ChannelClosedException or ObjectDisposedException)
        {
            throw new IOException("the stage closed its socket", error);
        }
        finally
        {
            _oneCall.Release();
        }
    }

    private async Task ReceiveAsync(Action<StageReply> onEvent)
    {
        byte[] prefix = new byte[sizeof(uint)];
        try
        {
            while (true)
            {
                await _stream.ReadExactlyAsync(prefix);
                uint length = BinaryPrimitives.ReadUInt32LittleEndian(prefix);
                byte[] message = length is >= sizeof(uint) and <= LargestReply
                    ? new byte[length]
                    : throw new IOException("bad length");
                await _stream.ReadExactlyAsync(message.AsMemory(sizeof(uint)));
                StageReply reply = new(message);
                if (reply.IsEvent)
                {
                    onEvent(reply);
                }
                else
                {
                    _replies.Writer.TryWrite(reply);
                }
            }
        }
        catch (Exception error) when (error is IOException or ObjectDisposedException)
        {
            _replies.Writer.Complete();
        }
    }
}
