using System.Globalization;
using IOFlow.Lab;
using IOFlow.Policies.Language;
using IOFlow.Protocol.Admin;
using IOFlow.Tests.EndToEnd;

namespace IOFlow.Tests.Windows;

/// <summary>The signed ioflow.sys and the win-x64 slave under Wine, on the simulated Filter Manager as fltmgr.sys.</summary>
public sealed class WineTests : LabTest
{
    private const string Wine = "/usr/lib/wine/wine64";

    private static readonly string Artifacts = Path.GetDirectoryName(Deployment.Programs)!;

    protected override bool MountsStages => false;

    private string Prefix => Lab.PathOf("wine");

    private string Drive => Path.Combine(Prefix, "drive_c");

    [Fact]
    public async Task Driver_UnderWine_LoadsServesTheSlaveServiceThrottlesAndUnloads()
    {
        await InstallAsync();
        await Lab.ControllerAsync();
        await WineAsync(
            "sc",
            "create",
            "ioflow",
            "type=",
            "kernel",
            "binPath=",
            @"C:\windows\system32\drivers\ioflow.sys"
        );
        await WineAsync("sc", "start", "ioflow");
        await Lab.UntilAsync(() => Task.FromResult(Read("simulation.port").Length > 0));
        using SimulatedMachine machine = new(int.Parse(Read("simulation.port"), CultureInfo.InvariantCulture));

        // STATUS_INVALID_USER_BUFFER, from the driver's own exception handler.
        Assert.Equal("c00000e8", machine.Run("bad-buffer"));

        machine.Run($"mount {machine.Run("serve 1")} S-1-5-21-9-1 1");
        string slave = $@"Z:{Artifacts.Replace('/', '\\')}\wine\bin\ioflow.exe";
        await WineAsync(
            "sc",
            "create",
            "IOFlowSlave",
            "binPath=",
            $"\"{slave}\" slave --service --scanner amsi --controller {Lab.Controller}"
        );
        await WineAsync("sc", "start", "IOFlowSlave");
        await Lab.StagesAsync(2);
        SimulatedMachine.Workload vm = machine.Start(Identity.OfVm(Sample.VmId(1)), 8, @"\\fs1\vms\sql.vhdx");
        Assert.InRange((await SimulatedMachine.MeasureAsync(vm))[0].Iops, 300, double.MaxValue);

        await Lab.ApplyAsync(
            $"version: 1\nvms: {{ sql: {{ id: {Sample.VmId(1)} }} }}\npolicies: [{{ name: slow, match: {{ vms: [sql] }}, max: 150 IOPS }}]"
        );

        AssertNear(150, (await SimulatedMachine.MeasureAsync(vm))[0].Iops);
        Flow flow = await FlowAsync("sql", flow => flow.Limit == "max 150 IOPS");
        Assert.Equal(("sql.vhdx", @"\\fs1\vms", "client"), (flow.Disk, flow.Share, flow.Stages[0].Role));

        // Wine's amsi.dll has the calls, and finds nothing.
        await Lab.ApplyAsync(
            $"version: 1\nvms: {{ sql: {{ id: {Sample.VmId(1)} }} }}\npolicies: [{{ name: slow, match: {{ vms: [sql] }}, max: 150 IOPS, route: scanner }}]"
        );
        await FlowAsync("sql", flow => flow.Stages[0] is { Scans: > 20, FailedScans: 0 });
        Assert.Equal(0, vm.Count()[1]);

        await WineAsync("sc", "stop", "ioflow");
        await Lab.UntilAsync(() => Task.FromResult(Read("simulation.log").Length > 0));
        Assert.Equal("unloaded, with nothing left behind", Read("simulation.log").Trim());
        await Lab.UntilAsync(async () => (await Lab.Admin.GetStatusAsync(new GetStatusRequest())).Stages.Count == 0);
        await WineAsync("sc", "stop", "IOFlowSlave");
        await Lab.UntilAsync(async () =>
            (await WineAsync("sc", "query", "IOFlowSlave")).Contains("STOPPED", StringComparison.Ordinal)
        );
    }

    protected override async Task StopAsync()
    {
        if (Directory.Exists(Drive))
        {
            await Lab.Start("env", $"WINEPREFIX={Prefix}", "/usr/lib/wine/wineserver64", "--kill").Exited;
            await Lab.Start("env", $"WINEPREFIX={Prefix}", "/usr/lib/wine/wineserver64", "--wait").Exited;
        }
    }

    private string Read(string file) =>
        File.Exists(Path.Combine(Drive, file)) ? File.ReadAllText(Path.Combine(Drive, file)) : "";

    // Wine's services inherit the first program's output, and would hold a pipe open; so it goes through a file.
    private async Task<string> WineAsync(params string[] command)
    {
        string output = Lab.PathOf($"{Guid.NewGuid():N}.txt");
        Child wine = Lab.Start(
            "env",
            [
                $"WINEPREFIX={Prefix}",
                "WINEDEBUG=-all",
                "WINEDLLOVERRIDES=fltmgr.sys,fltlib=n;mshtml,winedbg.exe,winemenubuilder.exe=",
                "sh",
                "-c",
                "\"$@\" >\"$0\" 2>&1",
                output,
                Wine,
                .. command,
            ]
        );
        int exitCode = await wine.Exited.WaitAsync(TimeSpan.FromMinutes(3));
        string printed = await File.ReadAllTextAsync(output);
        Assert.True(
            exitCode == 0,
            $"{string.Join(' ', command)} exited with {exitCode}: {printed}{Read("simulation.log")}"
        );
        return printed;
    }

    private async Task InstallAsync()
    {
        string substitutes = Path.Combine(Artifacts, "native/release/windows");
        Need(Wine);
        Need(Path.Combine(Artifacts, "wine/bin/ioflow.exe"));
        Directory.CreateDirectory(Prefix);
        Lab.Start("env", $"WINEPREFIX={Prefix}", "/usr/lib/wine/wineserver64", "--foreground", "--persistent");
        await WineAsync("winecfg", "-v", "win10");
        string system = Path.Combine(Drive, "windows/system32");
        File.Copy(Path.Combine(Artifacts, "drivers/ioflow.sys"), Path.Combine(system, "drivers/ioflow.sys"));
        File.Copy(Path.Combine(substitutes, "fltmgr.sys"), Path.Combine(system, "drivers/fltmgr.sys"), overwrite: true);
        File.Copy(Path.Combine(substitutes, "fltlib.dll"), Path.Combine(system, "fltlib.dll"), overwrite: true);
    }
}
