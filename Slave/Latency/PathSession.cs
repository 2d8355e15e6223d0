using System.Net;
using System.Net.Sockets;
using IOFlow.Protocol.Control;

namespace IOFlow.Slave.Latency;

/// <summary>The probes and marks that the controller has ordered for one stage.</summary>
/// <param name="endpoint">Where the stage's probes are answered; empty if they are not.</param>
internal sealed class PathSession(string endpoint, Action<IEnumerable<Lane>> mark, TimeProvider time) : IDisposable
{
    private readonly Dictionary<(string Host, string Endpoint), Prober> _probers = [];

    public string Endpoint => endpoint;

    public void Take(Batch batch)
    {
        if (batch.Paths is not null || batch.Replace)
        {
            Follow(batch.Paths ?? new());
        }
    }

    public List<PathTiming> Collect()
    {
        lock (_probers)
        {
            return [.. _probers.Values.Select(prober => prober.Collect()).OfType<PathTiming>()];
        }
    }

    public void Dispose() => Follow(new());

    private void Follow(Paths paths)
    {
        mark(paths.Lanes);
        lock (_probers)
        {
            foreach (
                (string, string) ended in _probers
                    .Keys.Except(paths.Probes.Select(server => (server.Host, server.Endpoint)))
                    .ToList()
            )
            {
                _probers[ended].Dispose();
                _probers.Remove(ended);
            }

            foreach (ProbedServer server in paths.Probes.Where(server => server.Devices.Count > 0))
            {
                if (_probers.TryGetValue((server.Host, server.Endpoint), out Prober? prober))
                {
                    prober.Follow(server);
                }
                else if (
                    IPEndPoint.TryParse(server.Endpoint, out IPEndPoint? address)
                    && (address.AddressFamily == AddressFamily.InterNetwork || Socket.OSSupportsIPv6)
                )
                {
                    _probers[(server.Host, server.Endpoint)] = new Prober(server, address, time);
                }
            }
        }
    }
}
