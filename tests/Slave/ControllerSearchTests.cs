using System.Net;
using System.Net.Sockets;
using Grpc.Core;
using IOFlow.Lab;
using IOFlow.Protocol;

namespace IOFlow.Tests.Slave;

public sealed class ControllerSearchTests
{
    [Fact]
    public async Task Find_PortThatIsClosedAtFirst_CallsAgainOnlyOnceItListens()
    {
        using Socket port = new(AddressFamily.InterNetwork, SocketType.Stream, ProtocolType.Tcp);
        port.Bind(new IPEndPoint(IPAddress.Loopback, 0));
        using CancellationTokenSource over = new(Deployment.Patience);
        List<RpcException> failures = [];
        Task<bool> OnFailure(Uri address, RpcException error, CancellationToken cancellation)
        {
            failures.Add(error);
            if (failures.Count == 6)
            {
                port.Listen();
            }

            return Task.FromResult(false);
        }

        Task search = new ControllerAccess([new Uri($"http://{port.LocalEndPoint}")], []).FindAsync(
            () => "token",
            OnFailure,
            over.Token
        );
        while (failures.Count < 6)
        {
            await Task.Delay(20, over.Token);
        }

        // A probe sends nothing, and a call begins with HTTP/2's preface.
        int received = 0;
        while (received == 0)
        {
            using Socket caller = await port.AcceptAsync(over.Token);
            received = await caller.ReceiveAsync(new byte[1], over.Token);
        }

        await over.CancelAsync();
        await Assert.ThrowsAnyAsync<OperationCanceledException>(() => search);
        Assert.InRange(failures.Take(6).Distinct().Count(), 1, 5);
    }
}
