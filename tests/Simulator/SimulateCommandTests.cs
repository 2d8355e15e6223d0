using System.Text.Json.Nodes;
using IOFlow.Lab;
using IOFlow.Tests.EndToEnd;

namespace IOFlow.Tests.Simulator;

/// <summary>The installed program, which must hand over to the services and find the core beside them.</summary>
public sealed class SimulateCommandTests : LabTest
{
    protected override bool MountsStages => false;

    [Fact]
    public async Task Simulate_AnInstalledScenario_PrintsJsonAndWritesTheReport()
    {
        string scenario = Path.Combine(Deployment.Programs, "services/scenarios/pools-7.yaml");

        JsonNode result = JsonNode.Parse(
            await Lab.IOFlow(
                    "simulate",
                    scenario,
                    "--json",
                    "--seed",
                    "7",
                    "--stages",
                    "server",
                    "--report",
                    "out.html"
                )
                .SucceedAsync()
        )!;

        Assert.Equal((7, "server"), ((int)result["seed"]!, (string)result["stages"]!));
        Assert.Contains("<path stroke", await File.ReadAllTextAsync(Lab.PathOf("out.html")));
    }
}
