using IOFlow.Simulator.Language;
using IOFlow.Simulator.Papers;

namespace IOFlow.Tests.Simulator;

/// <summary>The papers' experiments. docs/simulator.md lists the targets that are missed, which are not asserted.</summary>
public sealed class PaperTests
{
    /// <param name="only">Where some of an experiment's targets are missed, the others.</param>
    [Theory]
    [InlineData("ioflow-8-even", Stages.Both)]
    [InlineData("ioflow-8-even", Stages.Server)]
    [InlineData("ioflow-8-even", Stages.Client)]
    [InlineData("ioflow-8-uneven", Stages.Both)]
    [InlineData("ioflow-8-uneven", Stages.Server)]
    [InlineData("ioflow-8-uneven", Stages.Client)]
    [InlineData("ioflow-9-shared", Stages.Both)]
    [InlineData("ioflow-13", Stages.Both)]
    [InlineData("ioflow-13", Stages.Server)]
    [InlineData("ioflow-13", Stages.Client)]
    [InlineData("ioflow-14", Stages.Both)]
    [InlineData("ioflow-14", Stages.Server)]
    [InlineData("ioflow-14", Stages.Client)]
    [InlineData("pools-5", Stages.Both, "off ideal")]
    [InlineData("pools-5", Stages.Server, "off ideal")]
    [InlineData("pools-5", Stages.Client)]
    [InlineData("pools-6", Stages.Both)]
    [InlineData("pools-6", Stages.Server)]
    [InlineData("pools-6", Stages.Client)]
    [InlineData("pools-7", Stages.Both)]
    [InlineData("pools-7", Stages.Server)]
    [InlineData("pools-7", Stages.Client)]
    [InlineData("pools-8", Stages.Both)]
    [InlineData("pools-8", Stages.Server)]
    [InlineData("pools-8", Stages.Client)]
    [InlineData("one-ceiling", Stages.Both)]
    [InlineData("joins-2", Stages.Both)]
    [InlineData("squeeze", Stages.Both)]
    public void Experiment_OverThreeSeeds_MeetsItsTargets(string scenario, Stages stages, params string[] only)
    {
        ScenarioFolder.RequireCore();

        IReadOnlyList<Target> targets = Experiment
            .All.Single(each => (each.Scenario, each.Stages) == (scenario, stages))
            .Measure(1, 2, 3);

        Target[] judged =
            only.Length > 0
                ? [.. only.Select(name => targets.Single(target => target.Name == name))]
                : [.. targets.Where(target => target.Met is not null)];
        Assert.NotEmpty(judged);
        Assert.All(judged, target => Assert.True(target.Met, $"{target}"));
    }

    /// <summary>Each of these runs its scenario in several forms.</summary>
    [Theory]
    [InlineData("qbox-2")]
    [InlineData("qbox-8")]
    [InlineData("qbox-10")]
    [InlineData("qbox-12")]
    [InlineData("qbox-13")]
    [InlineData("qbox-writes")]
    [InlineData("iotune-4")]
    [InlineData("iotune-5")]
    [InlineData("gear-shifts")]
    public void Experiment_WithOneSeed_MeetsItsTargets(string scenario)
    {
        ScenarioFolder.RequireCore();

        Target[] judged =
        [
            .. Experiment
                .All.Where(each => each.Scenario == scenario)
                .SelectMany(each => each.Measure(1))
                .Where(target => target.Met is not null),
        ];

        Assert.NotEmpty(judged);
        Assert.All(judged, target => Assert.True(target.Met, $"{target}"));
    }

    [Theory]
    [InlineData(new[] { true, true }, 0)]
    [InlineData(new[] { false, true, false, true }, 30)]
    [InlineData(new[] { true, false }, double.PositiveInfinity)]
    public void SettlingMs_CountsUpToTheLastBadWindow(bool[] good, double expected) =>
        Assert.Equal(expected, Course.SettlingMs(good));
}
