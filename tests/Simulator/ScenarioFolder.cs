using IOFlow.Simulator;
using IOFlow.Simulator.Language;
using IOFlow.Simulator.Results;

namespace IOFlow.Tests.Simulator;

/// <summary>A scratch folder for a scenario and the files that it names.</summary>
public abstract class ScenarioFolder : IDisposable
{
    private readonly DirectoryInfo _folder = Directory.CreateTempSubdirectory("ioflow-scenario-");

    /// <summary>On Linux the build always makes the core, so its absence is a failure there.</summary>
    public static void RequireCore() =>
        Assert.SkipWhen(!OperatingSystem.IsLinux() && Simulation.Obstacle is not null, Simulation.Obstacle ?? "");

    public void Dispose()
    {
        _folder.Delete(recursive: true);
        GC.SuppressFinalize(this);
    }

    /// <summary>A is on host1 and B on host2. The workloads are on line 7, and further keys start on line 8.</summary>
    protected static string Text(
        string workloads = "a: { vms: A, outstanding: 8 }",
        string device = "kind: ram, read: 10000 IOPS",
        string hosts = "host1..2: { latency: 0, bandwidth: 1 TB/s }",
        string duration = "2 s",
        string more = ""
    ) =>
        $$"""
            version: 1
            duration: {{duration}}
            devices: { store: { {{device}} } }
            shares: { X: { device: store }, Y: { device: store } }
            hosts: { {{hosts}} }
            groups: { A: { vms: A, hosts: host1, disks: { a.vhdx: X } }, B: { vms: B, hosts: host2, disks: { b.vhdx: Y } } }
            workloads: { {{workloads}} }
            {{more}}
            """;

    protected static void Near(double expected, double? actual, double percent) =>
        Assert.InRange(actual ?? double.NaN, expected * (1 - (percent / 100)), expected * (1 + (percent / 100)));

    protected string Write(string name, string text)
    {
        string path = Path.Combine(_folder.FullName, name);
        File.WriteAllText(path, text);
        return path;
    }

    protected ScenarioFile Read(string text) => ScenarioFile.Read(Write("test.yaml", text), File.ReadAllText);

    protected Result Run(string text, int seed = 1)
    {
        RequireCore();
        ScenarioFile file = Read(text);
        Assert.Empty(file.Problems.Where(each => !each.Problem.IsWarning).Select(each => each.Problem.Message));
        return Simulation.Run(file.Scenario!, seed);
    }

    /// <summary>What VM A got in the first phase.</summary>
    protected GroupResult RunA(string text) => Run(text).Phases[0].Groups[0];
}
