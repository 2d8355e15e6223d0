using System.Collections.Concurrent;
using System.Net;
using System.Net.Sockets;
using IOFlow.Protocol;
using IOFlow.Protocol.Control;

namespace IOFlow.Slave.Latency;

/// <summary>Answers client slaves' probes. An answer is no longer than its question, and never waits for a stage.</summary>
internal sealed class ProbeResponder : IDisposable
{
    private readonly ConcurrentDictionary<ulong, StageKeeper> _stages = [];
    private readonly Dictionary<
        (ulong Stage, uint Device),
        (Report Latest, Task<Report> Next, long AskedNs)
    > _readings = [];
    private readonly Socket _socket;
    private readonly TimeProvider _time;

    public ProbeResponder(IPEndPoint endpoint, TimeProvider time)
    {
        (_socket, _time) = (new Socket(endpoint.AddressFamily, SocketType.Dgram, ProtocolType.Udp), time);
        try
        {
            _socket.Bind(endpoint);
        }
        catch (SocketException error)
        {
            _socket.Dispose();
            throw new IOFlowException($"cannot answer probes at {endpoint}: {error.Message}");
        }

        Endpoint = $"{_socket.LocalEndPoint}";
        _ = AnswerAsync();
    }

    public string Endpoint { get; }

    /// <summary>Takes the place of any earlier connection to that stage.</summary>
    public void Serve(string stage, StageKeeper keeper) => _stages[Probe.KeyOf(stage)] = keeper;

    public void Dispose() => _socket.Dispose();

    private async Task AnswerAsync()
    {
        byte[] datagram = new byte[Probe.Size];
        EndPoint anyone = _socket.LocalEndPoint!;
        while (!_socket.SafeHandle.IsClosed)
        {
            try
            {
                SocketReceiveFromResult received = await _socket.ReceiveFromAsync(datagram, anyone);
                long arrivedNs = Probe.NowNs(_time);
                if (
                    Probe.Parse(datagram.AsSpan(0, received.ReceivedBytes), Probe.Question) is { } probe
                    && Read(probe, arrivedNs) is { } device
                )
                {
                    await _socket.SendToAsync(
                        probe.Answered(arrivedNs, Probe.NowNs(_time), device).ToBytes(),
                        received.RemoteEndPoint
                    );
                }
            }
            catch (Exception error) when (error is SocketException or ObjectDisposedException)
            {
                // One client has gone, or sent too much; or this responder is closing.
            }
        }
    }

    // However many clients ask, the stage is asked once a period.
    private Report? Read(Probe probe, long nowNs)
    {
        if (
            !_stages.TryGetValue(probe.Stage, out StageKeeper? keeper)
            || !keeper.Info.Devices.Exists(device => device.Id == probe.Device)
        )
        {
            return null;
        }

        (Report latest, Task<Report> next, long askedNs) = _readings.GetValueOrDefault(
            (probe.Stage, probe.Device),
            (new Report(), Task.FromResult(new Report()), 0)
        );
        latest = next.IsCompletedSuccessfully ? next.Result : latest;
        if (next.IsCompleted && nowNs - askedNs >= PathWatch.Period.TotalNanoseconds)
        {
            _readings[(probe.Stage, probe.Device)] = (
                latest,
                Task.Run(() => keeper.ReadDeviceAsync(probe.Device)),
                nowNs
            );
        }

        return latest;
    }
}
