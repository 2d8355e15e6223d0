using System.Buffers.Binary;
using System.Net;
using System.Net.Sockets;
using System.Text;

namespace IOFlow.Slave.Scanning;

/// <summary>clamd's INSTREAM, one at a time within an IDSESSION, as clamd(8) describes them.</summary>
internal sealed class ClamdEngine(EndPoint address) : IScanEngine
{
    /// <summary>A socket that is ready for writing takes this much without blocking.</summary>
    private const int PieceBytes = 64 * 1024;

    private readonly byte[] _reply = new byte[4096];
    private Socket? _socket;

    /// <summary>A reply is "ID: stream: OK", "ID: stream: NAME FOUND" or "ID: TEXT ERROR".</summary>
    public static string? SignatureIn(string reply) =>
        reply.Split(": ", 3) switch
        {
            [_, "stream", "OK"] => null,

            // With AlertExceedsMax, this is how clamd says that it has not looked at everything.
            [_, "stream", string found] when found.StartsWith("Heuristics.Limits.Exceeded", StringComparison.Ordinal) =>
                throw new UnscannableException($"it is past a limit in clamd.conf ({found})"),
            [_, "stream", string found] when found.EndsWith(" FOUND", StringComparison.Ordinal) => found[
                ..^" FOUND".Length
            ],
            _ when reply.Contains("size limit exceeded", StringComparison.Ordinal) => throw new UnscannableException(
                "it is past clamd's StreamMaxLength, which should be 17M or more"
            ),
            _ => throw new IOException($"clamd answered '{reply}'"),
        };

    public string? Scan(ReadOnlySpan<byte> content, string file, TimeSpan patience)
    {
        try
        {
            int milliseconds = Math.Max(1, (int)patience.TotalMilliseconds);
            bool isNew = _socket is null;
            _socket ??=
                address is DnsEndPoint
                    ? new(SocketType.Stream, ProtocolType.Tcp) { NoDelay = true }
                    : new(AddressFamily.Unix, SocketType.Stream, ProtocolType.Unspecified);
            _socket.SendTimeout = _socket.ReceiveTimeout = milliseconds;
            if (isNew)
            {
                _socket.Connect(address);
                _socket.Send("zIDSESSION\0"u8);
            }

            Send(_socket, content);
            return SignatureIn(Receive(_socket));
        }
        catch (Exception error) when (error is SocketException or IOException or UnscannableException)
        {
            Dispose();
            throw error switch
            {
                SocketException { SocketErrorCode: SocketError.TimedOut or SocketError.WouldBlock } => new IOException(
                    "clamd did not answer within the hold limit",
                    error
                ),
                SocketException { SocketErrorCode: SocketError.AddressNotAvailable } when address is not DnsEndPoint =>
                    new IOException($"there is no socket at {address}", error),
                SocketException => new IOException($"no connection to clamd: {error.Message}", error),
                _ => error,
            };
        }
    }

    public void Dispose()
    {
        _socket?.Dispose();
        _socket = null;
    }

    private static void Send(Socket socket, ReadOnlySpan<byte> content)
    {
        Span<byte> command = [.. "zINSTREAM\0"u8, 0, 0, 0, 0];
        BinaryPrimitives.WriteInt32BigEndian(command[^sizeof(int)..], content.Length);
        try
        {
            socket.Send(command);
            for (int at = 0; at < content.Length; at += PieceBytes)
            {
                if (at > 0 && HasAnswered(socket))
                {
                    return;
                }

                socket.Send(content.Slice(at, Math.Min(PieceBytes, content.Length - at)));
            }

            socket.Send(stackalloc byte[sizeof(int)]);
        }
        catch (SocketException error)
            when (error.SocketErrorCode is SocketError.Shutdown or SocketError.ConnectionReset)
        {
            // clamd hangs up on a stream that it refuses, and its reply says why.
        }
    }

    // clamd may refuse a stream halfway and stop reading, so this waits for its answer or for room, whichever comes first.
    private static bool HasAnswered(Socket socket)
    {
        (List<Socket> answered, List<Socket> ready) = ([socket], [socket]);
        Socket.Select(answered, ready, null, TimeSpan.FromMilliseconds(socket.SendTimeout));
        return answered.Count + ready.Count > 0
            ? answered.Count > 0
            : throw new SocketException((int)SocketError.TimedOut);
    }

    private string Receive(Socket socket)
    {
        int length = 0;
        while (length == 0 || _reply[length - 1] != 0)
        {
            int count = length < _reply.Length ? socket.Receive(_reply.AsSpan(length)) : 0;
            length += count > 0 ? count : throw new IOException("clamd closed the connection");
        }

        return Encoding.UTF8.GetString(_reply.AsSpan(0, _reply.AsSpan().IndexOf((byte)0)));
    }
}
