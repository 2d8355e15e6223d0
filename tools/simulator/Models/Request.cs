using IOFlow.Simulator.Language;

namespace IOFlow.Simulator.Models;

/// <summary>
/// One request on its way: client stage, connection, server stage, device, and back. It is used again and again, as
/// are its two events.
/// </summary>
internal sealed class Request
{
    public Request(int id, nint clientSlot, nint serverSlot)
    {
        (Id, ClientSlot, ServerSlot) = (id, clientSlot, serverSlot);
        ReachServer = () => Route.ReachServer(this);
        ReachHost = () => Route.ReachHost(this);
    }

    public int Id { get; }

    public nint ClientSlot { get; }

    public nint ServerSlot { get; }

    public Action ReachServer { get; }

    public Action ReachHost { get; }

    public Route Route { get; set; } = null!;

    public Access Access { get; set; }

    public Action<Request> Done { get; set; } = null!;

    public long IssuedNs { get; set; }

    /// <summary>The stripes that the device has yet to serve.</summary>
    public int Pieces { get; set; }
}
