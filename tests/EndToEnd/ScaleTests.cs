namespace IOFlow.Tests.EndToEnd;

public sealed class ScaleTests : LabTest
{
    [Fact]
    public async Task Apply_AHundredThousandPolicies_ReachesTheStage()
    {
        await Lab.ControllerAsync();
        await Lab.SlaveAsync("server", "server", await SteadyDiskAsync());
        await Lab.StagesAsync(1);
        IEnumerable<string> many = Enumerable
            .Range(1, 100_000)
            .Select(i => $"- {{name: p{i}, match: {{disks: disk{100_000 - i}.vhdx}}, max: 500 IOPS}}\n");

        await Lab.IOFlow(
                "apply",
                Lab.Write("many.yaml", $"version: 1\npolicies:\n{string.Concat(many)}"),
                "--timeout",
                "2m",
                "--state",
                Lab.State
            )
            .SucceedAsync();

        AssertNear(500, await IopsAsync(Lab.PathOf("server")));
        await FlowAsync("uid:2001", flow => flow.Policy == "p100000");
    }
}
