using System.Buffers.Binary;
using System.Net.Sockets;
using IOFlow.Slave.Scanning;

namespace IOFlow.Slave.Fuse;

/// <summary>A connection to a FUSE stage's socket for scans.</summary>
internal sealed class ScanSocket(string path) : IScanChannel
{
    private readonly NetworkStream _stream = UnixSocket.Connect(path);

    public int Exchange(byte[] message, byte[] reply)
    {
        _stream.Write(message);
        int read = _stream.ReadAtLeast(reply, sizeof(int));
        int length = BinaryPrimitives.ReadInt32LittleEndian(reply);
        _stream.ReadExactly(
            length >= read && length <= reply.Length ? reply.AsSpan(read..length) : throw new IOException("bad length")
        );
        return length;
    }

    public void Dispose() => _stream.Dispose();
}
