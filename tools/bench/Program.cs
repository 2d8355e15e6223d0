using System.Globalization;
using System.Runtime.InteropServices;
using System.Runtime.Versioning;
using System.Text.Json;
using IOFlow.Bench;
using IOFlow.Lab;
using IOFlow.Lab.Faults;
using IOFlow.Simulator;
using IOFlow.Simulator.Papers;

[assembly: SupportedOSPlatform("linux")]

Dictionary<string, Func<Deployment, IAsyncEnumerable<Figure>>> experiments = new()
{
    ["core"] = CoreExperiments.CoreAsync,
    ["threads"] = CoreExperiments.ThreadsAsync,
    ["overhead"] = StageExperiments.OverheadAsync,
    ["peers"] = PeerExperiments.PassthroughAsync,
    ["throttle"] = PeerExperiments.ThrottleAsync,
    ["idle"] = StageExperiments.IdleAsync,
    ["spare"] = SpareExperiments.RunAsync,
    ["bulk"] = ScaleExperiments.BulkAsync,
    ["scale"] = ScaleExperiments.TenThousandAsync,
    ["round"] = _ => RoundExperiments.RunAsync(),
    ["fleet"] = FleetExperiments.RunAsync,
    ["ceilings"] = CeilingExperiments.OneStageAsync,
    ["shared"] = CeilingExperiments.SeveralStagesAsync,
    ["floors"] = lab => ContentionExperiments.OnEachDiskAsync(lab, ContentionExperiments.FloorsAsync),
    ["calibrated"] = ContentionExperiments.CalibratedAsync,
    ["priority"] = lab => ContentionExperiments.OnEachDiskAsync(lab, ContentionExperiments.PriorityAsync),
    ["apply"] = ApplyExperiments.RunAsync,
    ["routed"] = ScanExperiments.RoutedAsync,
    ["unrouted"] = ScanExperiments.UnroutedAsync,
    ["latency"] = LatencyExperiments.RunAsync,
    ["gears"] = GearExperiments.StaircaseAsync,
    ["bursts"] = GearExperiments.SameBillAsync,
};
string[] chosen = [.. args.Skip(1).Where(argument => argument != "--json")];
string[] scenarios = [.. Experiment.All.Select(experiment => experiment.Scenario).Distinct()];
int Number(int position, int otherwise) =>
    position < chosen.Length ? int.Parse(chosen[position], CultureInfo.InvariantCulture) : otherwise;
bool isSound = args switch
{
    ["demo"] => true,
    ["soak", ..] => chosen.Length <= 2
        && chosen.All(text => int.TryParse(text, out _))
        && Number(0, Fault.Kinds) >= Fault.Kinds,
    ["bench", ..] => chosen.All(experiments.ContainsKey),
    ["papers", ..] => chosen.All(scenarios.Contains),
    _ => false,
};
if (!isSound)
{
    Console.Error.WriteLine($"usage: demo | bench [--json] [{string.Join("] [", experiments.Keys)}]");
    Console.Error.WriteLine($"       papers [--json] [{string.Join("] [", scenarios)}]");
    Console.Error.WriteLine($"       soak [--json] [FAULTS [SEED]], with {Fault.Kinds} faults or more");
    return 2;
}

bool isSimulated = args[0] == "papers" || (args[0] == "demo" && Deployment.Obstacle is not null);
if ((isSimulated ? Simulation.Obstacle : Deployment.Obstacle) is { } obstacle)
{
    Console.Error.WriteLine($"Cannot run here: {obstacle}.");
    return 1;
}

List<Figure> figures = [];
TextWriter table = args.Contains("--json") ? Console.Error : Console.Out;
void Add(Figure figure)
{
    table.WriteLine(figure);
    figures.Add(figure);
}

int Finish()
{
    if (args.Contains("--json"))
    {
        Console.WriteLine(JsonSerializer.Serialize(figures, Figure.Json));
    }

    return figures.All(figure => figure.Met != false) ? 0 : 1;
}

if (args[0] == "papers")
{
    foreach (Figure figure in Simulated.Papers(chosen))
    {
        Add(figure);
    }

    return Finish();
}

if (isSimulated)
{
    Simulated.RunDemo(Deployment.Obstacle!);
    return 0;
}

using CancellationTokenSource stop = new();
void OnSignal(PosixSignalContext signal)
{
    signal.Cancel = true;
    stop.Cancel();
}

using PosixSignalRegistration interrupt = PosixSignalRegistration.Create(PosixSignal.SIGINT, OnSignal);
using PosixSignalRegistration terminate = PosixSignalRegistration.Create(PosixSignal.SIGTERM, OnSignal);
try
{
    if (args[0] == "demo")
    {
        await using Deployment lab = new(stop.Token);
        await Demo.RunAsync(lab);
        return 0;
    }

    table.WriteLine("On Linux: real IO through FUSE stages, as the load counts it, unless a figure says otherwise.");
    if (args[0] == "soak")
    {
        (int faults, int seed) = (Number(0, 500), Number(1, 1));
        (experiments["soak"], chosen) = (lab => SoakFigures.RunAsync(lab, faults, seed), ["soak"]);
    }

    foreach (string name in chosen.Length > 0 ? chosen : [.. experiments.Keys])
    {
        await using Deployment lab = new(stop.Token);
        await foreach (Figure figure in experiments[name](lab))
        {
            Add(figure);
        }
    }

    return Finish();
}
catch (Exception error)
{
    // Left unhandled, it would end the process before the deployment had unmounted anything.
    Console.Error.WriteLine(stop.IsCancellationRequested ? "Stopped." : $"{error}");
    return 1;
}
