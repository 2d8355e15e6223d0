using IOFlow.Policies.Language;
using IOFlow.Protocol.Admin;
using IOFlow.Simulator.Language;
using IOFlow.Simulator.Results;
using IOFlow.Slave.Calibrating;

namespace IOFlow.Simulator.Control;

/// <summary>Runs the loads of <c>ioflow calibrate</c> on a modelled device: at its server or, with no stage there, at a host.</summary>
internal static class SimulatedCalibration
{
    private const int RequestsPerLoad = 2000;

    public static Calibration Of(Scenario scenario, string share, int seed) =>
        Calibrator
            .MeasureAllAsync(load => Task.FromResult(Measure(scenario, share, load, seed)))
            .GetAwaiter()
            .GetResult();

    private static (double Iops, double LatencyMs) Measure(Scenario scenario, string share, Load load, int seed)
    {
        HostSpec host =
            scenario.Stages == Stages.Client
                ? scenario.Hosts.Values.First()
                : new HostSpec(double.PositiveInfinity, TimeSpan.Zero, int.MaxValue, HasStage: false);
        Scenario alone = scenario with
        {
            Warmup = TimeSpan.Zero,
            Stages = Stages.None,
            Policy = PolicySet.Empty,
            Calibrated = [],
            ServerLinks =
                scenario.Stages == Stages.Client ? scenario.ServerLinks : new Dictionary<string, ServerLink>(),
            Traffic = new Dictionary<string, TrafficSpec>(),
            Hosts = new Dictionary<string, HostSpec> { ["host"] = host },
            Vms = new Dictionary<string, VmSpec>
            {
                ["tool"] = new("tool", "host", new Dictionary<string, string> { ["scratch"] = share }),
            },
            Workloads = new Dictionary<string, WorkloadSpec>
            {
                ["load"] = new(
                    [("tool", "scratch")],
                    load.Depth,
                    RequestsPerSecond: 0,
                    Burst: 1,
                    [load.Size],
                    Reads: load.Write ? 0 : 1,
                    Random: load.Sequential ? 0 : 1,
                    Span: 1L << 30,
                    Duty: null,
                    Trace: null,
                    Repeat: false
                ),
            },
            Events = [],
        };
        for (TimeSpan time = Scenario.Step; ; time *= 4)
        {
            GroupResult result = Simulation.Run(alone with { Duration = time }, seed).Phases[0].Groups[0];
            if (result.Iops * time.TotalSeconds >= RequestsPerLoad || time.TotalSeconds > 10)
            {
                return (result.Iops, result.MeanLatencyMs ?? 0);
            }
        }
    }
}
