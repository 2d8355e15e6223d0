using System.Runtime.InteropServices;
using System.Runtime.Versioning;
using System.Text.Json;
using IOFlow.Bench;
using IOFlow.Lab;

[assembly: SupportedOSPlatform("linux")]

Dictionary<string, Func<Deployment, IAsyncEnumerable<Figure>>> experiments = new()
{
    ["ceilings"] = CeilingExperiments.OneStageAsync,
    ["shared"] = CeilingExperiments.SeveralStagesAsync,
    ["floors"] = lab => ContentionExperiments.OnEachDiskAsync(lab, ContentionExperiments.FloorsAsync),
    ["priority"] = lab => ContentionExperiments.OnEachDiskAsync(lab, ContentionExperiments.PriorityAsync),
    ["apply"] = ApplyExperiments.RunAsync,
};
string[] chosen = [.. args.Skip(1).Where(argument => argument != "--json")];
if (args is not (["demo"] or ["bench", ..]) || !chosen.All(experiments.ContainsKey))
{
    Console.Error.WriteLine($"usage: demo | bench [--json] [{string.Join("] [", experiments.Keys)}]");
    return 2;
}

if (Deployment.Obstacle is { } obstacle)
{
    Console.Error.WriteLine($"Cannot run here: {obstacle}.");
    return 1;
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

    List<Figure> figures = [];
    TextWriter table = args.Contains("--json") ? Console.Error : Console.Out;
    table.WriteLine("Real IO through FUSE stages on Linux, as fio counts it.");
    foreach (string name in chosen.Length > 0 ? chosen : [.. experiments.Keys])
    {
        await using Deployment lab = new(stop.Token);
        await foreach (Figure figure in experiments[name](lab))
        {
            table.WriteLine(figure);
            figures.Add(figure);
        }
    }

    if (args.Contains("--json"))
    {
        Console.WriteLine(JsonSerializer.Serialize(figures, Figure.Json));
    }

    return figures.All(figure => figure.Met != false) ? 0 : 1;
}
catch (Exception error)
{
    // Left unhandled, it would end the process before the deployment had unmounted anything.
    Console.Error.WriteLine(stop.IsCancellationRequested ? "Stopped." : $"{error}");
    return 1;
}
