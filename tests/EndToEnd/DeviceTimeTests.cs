using IOFlow.Lab;
using IOFlow.Protocol.Admin;

namespace IOFlow.Tests.EndToEnd;

[Trait("Lane", "1")]
public sealed class DeviceTimeTests : LabTest
{
    [Fact]
    public async Task CeilingInPercent_OnARealDevice_HoldsByCostsThatStatusShows()
    {
        await Lab.UpAsync(Ceiling("30%"), await Lab.SlowDiskAsync("slow", 500, 100));
        Child load = Lab.StartFio(new FioJob(1, Up, 64));

        Flow flow = await FlowAsync("vm1", flow => flow is { Limit: "max 30%", Iops: < 175, DeviceTime: > 0.25 });

        Assert.InRange(flow.Iops, 100, 175);
        Assert.Matches(
            @"learned from [^\n]*\n.*\n *4 KB +[12]\.?\d* \+-\d+%",
            await Lab.IOFlow("status", "--state", Lab.State).SucceedAsync()
        );
        await load.StopAsync();
    }
}
