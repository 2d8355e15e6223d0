using System.Net.Sockets;

namespace IOFlow.Slave.Fuse;

internal static class UnixSocket
{
    /// <summary>Throws <see cref="IOException"/> if nothing listens at the path.</summary>
    public static NetworkStream Connect(string path)
    {
        Socket socket = new(AddressFamily.Unix, SocketType.Stream, ProtocolType.Unspecified);
        try
        {
            socket.Connect(new UnixDomainSocketEndPoint(path));
            return new NetworkStream(socket, ownsSocket: true);
        }
        catch (SocketException error)
        {
            socket.Dispose();
            throw new IOException(error.Message, error);
        }
    }
}
