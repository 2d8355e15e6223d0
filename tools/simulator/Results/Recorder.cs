using IOFlow.Simulator.Language;
using IOFlow.Simulator.Models;

namespace IOFlow.Simulator.Results;

/// <summary>Reads the meters and the devices after each step, and sums up each phase.</summary>
internal sealed class Recorder(
    Scenario scenario,
    IReadOnlyCollection<GroupMeter> groups,
    Dictionary<string, Device> devices
)
{
    private readonly Queue<Phase> _phases = new(scenario.Phases);
    private readonly List<PhaseResult> _results = [];
    private readonly Dictionary<string, List<double>> _busyNs = devices.Keys.ToDictionary(
        name => name,
        _ => new List<double> { 0 }
    );

    /// <summary>Called at the scenario's time 0, and after each step.</summary>
    public void Sample(TimeSpan time, long nowNs)
    {
        if (time > TimeSpan.Zero)
        {
            groups.ToList().ForEach(group => group.EndStep());
            _busyNs.ToList().ForEach(device => device.Value.Add(devices[device.Key].BusyNs));
        }

        if (time == _phases.Peek().To)
        {
            (string name, TimeSpan from, TimeSpan to) = _phases.Dequeue();
            TimeSpan measured = to - from - scenario.Warmup;
            int first = (int)((from + scenario.Warmup).Ticks / Scenario.Step.Ticks);
            _results.Add(
                new PhaseResult(
                    name,
                    from.TotalSeconds,
                    to.TotalSeconds,
                    [.. groups.Select(group => group.EndPhase(nowNs))],
                    [
                        .. _busyNs.Select(device => new DeviceResult(
                            device.Key,
                            (device.Value[^1] - device.Value[first]) / measured.Ns()
                        )),
                    ]
                )
            );
        }

        if (_phases.TryPeek(out Phase? phase) && time == phase.From + scenario.Warmup)
        {
            groups.ToList().ForEach(group => group.Restart(nowNs));
        }
    }

    public Result Finish(int seed) =>
        new(
            scenario.Name,
            seed,
            scenario.Stages,
            scenario.Warmup.TotalSeconds,
            _results,
            new Series(
                Scenario.Step.TotalSeconds,
                [.. groups.Select(group => group.Series())],
                [
                    .. _busyNs.Select(device => new DeviceSeries(
                        device.Key,
                        [
                            .. device.Value.Zip(
                                device.Value.Skip(1),
                                (before, after) => Math.Round((after - before) / Scenario.Step.Ns(), 4)
                            ),
                        ]
                    )),
                ]
            )
        );
}
