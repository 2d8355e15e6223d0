using IOFlow.Lab;
using IOFlow.Protocol.Admin;

namespace IOFlow.Tests.EndToEnd;

[Trait("Lane", "2")]
public sealed class LatencyTests : LabTest
{
    [Fact]
    public async Task Target_OverRealSmb_MarksOnlyTheSmallDirectionAndOnlyUnderCongestion()
    {
        Array.ForEach(SwitchedPath.Programs, Need);
        SwitchedPath path = await SwitchedPath.StartAsync(Lab);
        Task ApplyAsync(string latency) =>
            Lab.ApplyAsync(Deployment.Policy($"policies: [{{name: p, match: {{vms: vm1}}, latency: {latency}}}]"));

        // On a busy machine, probes can be late with no congestion.
        await ApplyAsync("1 s");
        Child load = Lab.StartFio(new FioJob(1, path.Mount, 1, "rate_iops=100"));
        await FlowAsync("vm1", flow => flow.Latency is { Probed: true });
        Assert.Equal((0, 0), await path.MarkedAsync());
        Assert.Empty(await path.ClientRulesAsync());

        Child flood = path.Flood(towardsServer: true);
        await FlowAsync("vm1", flow => flow.Latency.RequestPathMs > 30);
        Assert.Equal((0, 0), await path.MarkedAsync());
        await ApplyAsync("30 ms");
        Flow marked = await FlowAsync("vm1", flow => flow.Latency is { RequestsMarked: true, Attainment: > 0.9 });
        Assert.False(marked.Latency.ResponsesMarked);
        Assert.Contains("on the request path", await Lab.IOFlow("explain", "vm1", "--state", Lab.State).SucceedAsync());
        await Lab.UntilAsync(async () => (await path.MarkedAsync()).Requests > 50);
        Assert.Equal(0, (await path.MarkedAsync()).Responses);

        await flood.StopAsync();
        await Lab.UntilAsync(async () => (await path.ClientRulesAsync()).Length == 0);

        path.Flood(towardsServer: true);
        await Lab.UntilAsync(async () => (await path.ClientRulesAsync()).Contains("dscp set ef"));
        path.ClientSlave.Send(Signal.Kill);
        await Lab.UntilAsync(async () => (await path.ClientRulesAsync()).Length == 0);
        await load.StopAsync();
    }

    [Theory]
    [InlineData("0.0.0.0", 2, "is not one of this machine's IP addresses")]
    [InlineData("fs1", 2, "is not one of this machine's IP addresses")]
    public async Task Slave_WithABadAddressForProbes_SaysSo(string address, int exitCode, string message)
    {
        Child slave = Lab.IOFlow("slave", "--role", "server", "--share", $"X={Lab.Root}:{Up}", "--probes", address);

        Assert.Equal(exitCode, await slave.Exited);
        Assert.Contains(message, slave.Errors);
    }
}
