using System.Text.Json.Nodes;
using IOFlow.Protocol;
using IOFlow.Simulator.Results;

namespace IOFlow.Tests.Simulator;

public sealed class SimulationTests : ScenarioFolder
{
    private const string Ceiling = "{ version: 1, policies: [{ name: p, match: { vms: [A, B] }, max: 1000 IOPS }] }";

    [Fact]
    public void Run_WithOneSeed_RepeatsExactly_AndWithAnotherDoesNot()
    {
        string text = Text(
            "a: { vms: [A, B], rate: 800 IOPS, burst: 4, size: [4 KB, 64 KB] }",
            more: $"policy: {Ceiling}"
        );

        Assert.Equal(Run(text).ToJson(), Run(text).ToJson());
        Assert.NotEqual(Run(text).Series.Groups[0].Iops, Run(text, seed: 2).Series.Groups[0].Iops);
    }

    [Theory]
    [InlineData("both", true, 1_000)]
    [InlineData("client", true, 1_000)]
    [InlineData("server", true, 1_000)]
    [InlineData("none", true, 10_000)]
    [InlineData("both", false, 1_000)]
    [InlineData("client", false, 10_000)]
    public void Ceiling_HoldsWhereAStageIsOnThePath(string stages, bool hostHasStage, double iops) =>
        Near(
            iops,
            RunA(
                Text(
                    hosts: $"host1..2: {{ stage: {hostHasStage} }}",
                    more: $"stages: {stages}\nwarmup: 500 ms\npolicy: {Ceiling}"
                )
            ).Iops,
            3
        );

    [Theory]
    [InlineData("uid: 2001")]
    [InlineData("id: 5D9E9825-1973-4B27-9AF1-BA77940A4066")]
    public void PolicyFile_ThatDeclaresTheVm_GovernsIt(string identity)
    {
        Write(
            "policy.yaml",
            $"version: 1\nvms: {{ a: {{ {identity} }} }}\npolicies: [{{ name: p, match: {{ vms: a, disks: a.vhdx }}, max: 500 IOPS }}]"
        );

        Near(500, RunA(Text(more: "warmup: 500 ms\npolicy: policy.yaml")).Iops, 3);
    }

    [Fact]
    public void Events_EachChangeTheirPhase()
    {
        string events = $$"""
            warmup: 500 ms
            events:
              - { at: 1 s, phase: slow, speed: { store: 50% } }
              - { at: 2 s, phase: far, migrate: { A: host2 } }
              - { at: 3 s, phase: capped, migrate: { A: host1 }, apply: {{Ceiling}} }
              - { at: 4 s, phase: swapped, stop: a, start: b }
            """;

        Result result = Run(
            Text(
                "a: { vms: A, outstanding: 8 }, b: { vms: B, outstanding: 1 }",
                hosts: "host1: {}, host2: { latency: 1900 us }",
                duration: "5 s",
                more: events
            )
        );

        Assert.Equal(["Start", "slow", "far", "capped", "swapped"], result.Phases.Select(phase => phase.Name));
        Assert.All(
            result.Phases.Zip([10_000, 5_000, 2_000, 1_000, 0]),
            each => Near(each.Second, each.First.Groups[0].Iops, 3)
        );
        Assert.All(result.Phases.Zip([0, 0, 0, 0, 250]), each => Near(each.Second, each.First.Groups[1].Iops, 3));
    }

    [Fact]
    public void Run_PastTheHoldLimit_CountsForcedReleases()
    {
        GroupResult a = RunA(
            Text(
                "a: { vms: A, outstanding: 100 }",
                duration: "12 s",
                more: "stages: server\npolicy: { version: 1, policies: [{ name: p, match: { vms: A }, max: 1 IOPS }] }"
            )
        );

        Assert.InRange(a.ForcedReleases, 85, 95);
        Near(10_000, a.P99LatencyMs, 1);
    }

    [Fact]
    public void Run_WithABacklogThatNeverStopsGrowing_SaysSo() =>
        Assert.Contains(
            "outstanding",
            Assert
                .Throws<IOFlowException>(() =>
                    Run(Text("a: { vms: A, rate: 100000000 IOPS, burst: 1000 }", more: "stages: none"))
                )
                .Message
        );

    [Fact]
    public void ToJson_SaysThatItIsSimulated_AndHasAValueForEach10Ms()
    {
        JsonNode json = JsonNode.Parse(Run(Text()).ToJson())!;

        Assert.True((bool)json["simulated"]!);
        Assert.Equal(200, json["series"]!["groups"]![0]!["iops"]!.AsArray().Count);
        Assert.Null(json["phases"]![0]!["groups"]![1]!["p99LatencyMs"]);
    }

    [Fact]
    public void HtmlReport_WithMarkupInEveryName_KeepsItText()
    {
        const string Name = "'</title><script>x</script>'";
        string text = Text(more: $"events: [{{ at: 0 s, phase: {Name} }}]")
            .Replace("groups: { A:", $"groups: {{ {Name}:")
            .Replace("store", Name);

        string page = HtmlReport.Of(Run(text) with { Scenario = Name });

        Assert.DoesNotContain("<script", page);
        Assert.Contains("&lt;script&gt;x", page);
        Assert.DoesNotContain("NaN", page);
    }
}
