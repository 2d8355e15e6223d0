using System.Net;
using System.Net.Sockets;
using IOFlow.Protocol.Control;

namespace IOFlow.Slave.Latency;

/// <summary>Probes one server until it is disposed of. It logs nothing: the controller shows whether probes come back.</summary>
internal sealed class Prober : IDisposable
{
    private readonly PathWatch _watch;
    private readonly TimeProvider _time;
    private readonly Socket _socket;
    private readonly IPEndPoint _endpoint;
    private readonly ITimer _timer;
    private string _address = "";

    public Prober(ProbedServer server, IPEndPoint endpoint, TimeProvider time)
    {
        (_watch, _endpoint, _time) = (new PathWatch(server), endpoint, time);
        _socket = new Socket(endpoint.AddressFamily, SocketType.Dgram, ProtocolType.Udp) { Blocking = false };
        _timer = time.CreateTimer(_ => Send(), null, TimeSpan.Zero, PathWatch.Period);
    }

    public void Follow(ProbedServer server)
    {
        lock (_watch)
        {
            _watch.Server = server;
        }
    }

    /// <inheritdoc cref="PathWatch.Collect"/>
    public PathTiming? Collect()
    {
        lock (_watch)
        {
            return _watch.Collect() is { } timing ? new PathTiming(timing) { Address = _address } : null;
        }
    }

    public void Dispose()
    {
        _timer.Dispose();
        _socket.Dispose();
    }

    private void Send()
    {
        lock (_watch)
        {
            try
            {
                if (_address.Length == 0)
                {
                    _socket.Connect(_endpoint);
                    _address = $"{((IPEndPoint)_socket.LocalEndPoint!).Address}";
                    _ = ReceiveAsync();
                }

                _socket.Send(_watch.Next(Probe.NowNs(_time)).ToBytes(), SocketFlags.None, out _);
            }
            catch (Exception error) when (error is SocketException or ObjectDisposedException)
            {
                // There is no route yet, or this was the last tick.
            }
        }
    }

    private async Task ReceiveAsync()
    {
        byte[] datagram = new byte[Probe.Size];
        while (!_socket.SafeHandle.IsClosed)
        {
            try
            {
                int length = await _socket.ReceiveAsync(datagram, SocketFlags.None);
                long nowNs = Probe.NowNs(_time);
                if (Probe.Parse(datagram.AsSpan(0, length), Probe.Answer) is { } answer)
                {
                    lock (_watch)
                    {
                        _watch.Take(answer, nowNs);
                    }
                }
            }
            catch (Exception error) when (error is SocketException or ObjectDisposedException)
            {
                // A server that is not listening shows as an error here.
                await Task.Delay(PathWatch.Period, _time);
            }
        }
    }
}
