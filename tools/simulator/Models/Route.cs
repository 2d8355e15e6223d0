using IOFlow.Policies.Performance;
using IOFlow.Simulator.Core;

namespace IOFlow.Simulator.Models;

/// <summary>A disk as opened from one host, with a handle at each stage that there is on the way.</summary>
internal sealed class Route(
    VirtualDisk disk,
    string host,
    CoreDevice? client,
    Connection connection,
    CoreDevice? server
)
{
    private readonly nint _clientHandle = client?.Open(disk, HostDirectory.OwnHost, governedUpstream: false) ?? 0;
    private readonly nint _serverHandle = server?.Open(disk, host, governedUpstream: client is not null) ?? 0;

    // The requests under way, and the VM itself.
    private int _users = 1;

    public VirtualDisk Disk => disk;

    public Connection Connection => connection;

    public void Begin(Request request)
    {
        _users++;
        request.Route = this;
        if (client is null)
        {
            connection.Send(request);
        }
        else
        {
            client.Submit(request, _clientHandle);
        }
    }

    public void ReachServer(Request request)
    {
        if (server is null)
        {
            disk.Device.Take(request);
        }
        else
        {
            server.Submit(request, _serverHandle);
        }
    }

    public void LeaveDevice(Request request)
    {
        server?.Complete(request);
        connection.Answer(request);
    }

    public void ReachHost(Request request)
    {
        connection.ReturnCredits(request);
        client?.Complete(request);
        Leave();
        request.Done(request);
    }

    /// <summary>The handles close when the VM has migrated and its last request here is done.</summary>
    public void Leave()
    {
        if (--_users == 0)
        {
            client?.Close(_clientHandle);
            server?.Close(_serverHandle);
        }
    }
}
