using IOFlow.Simulator;
using IOFlow.Simulator.Language;
using IOFlow.Simulator.Papers;
using IOFlow.Simulator.Results;

namespace IOFlow.Bench;

/// <summary>What runs in the simulator, and so needs no root, FUSE or driver.</summary>
internal static class Simulated
{
    private static readonly int[] Seeds = [1, 2, 3];

    /// <summary>The experiment of <see cref="Demo"/>, at the paper's own scale.</summary>
    public static void RunDemo(string obstacle)
    {
        Console.Error.WriteLine(
            $"No stage can run here: {obstacle}. Running the experiment in the simulator, with 120 VMs on 10 hosts."
        );
        Scenario scenario = ScenarioFile.Shipped("ioflow-8-even");
        Result result = Simulation.Run(scenario, Seeds[0]);
        Demo.Print(
            [
                .. scenario
                    .Events.Select(each => each.Apply)
                    .First(set => set is not null)!
                    .Policies.Select(policy => (policy.Name, policy.Min!.Value.PerSecond / (1 << 20))),
            ],
            [
                .. result
                    .Phases.Take(3)
                    .Select(phase => phase.Groups.Select(group => group.BytesPerSecond / (1 << 20)).ToArray()),
            ]
        );
        long forced = result.Phases.SelectMany(phase => phase.Groups).Sum(group => group.ForcedReleases);
        Console.WriteLine(
            $"\nSimulated: the real stage and controller, with modelled workloads, links and device. Forced releases: {forced}."
        );
    }

    public static IEnumerable<Figure> Papers(string[] scenarios) =>
        from experiment in Experiment.All
        where scenarios.Length == 0 || scenarios.Contains(experiment.Scenario)
        from target in experiment.Measure(Seeds)
        let name = $"Simulated {experiment.Scenario}, {experiment.Stages.ToString().ToLowerInvariant()}: {target.Name}"
        select target switch
        {
            { AtLeast: { } least } => Figure.AtLeast(name, target.Measured, least, target.Unit),
            { AtMost: { } most } => Figure.AtMost(name, target.Measured, most, target.Unit),
            _ => new Figure(name, target.Measured, target.Unit),
        };
}
