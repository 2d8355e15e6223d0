using IOFlow.Lab;
using IOFlow.Tests.EndToEnd;

namespace IOFlow.Tests.Windows;

/// <summary>A Wine prefix of the test's own, with the simulations as fltmgr.sys and ndis.sys.</summary>
public abstract class WineTest : LabTest
{
    private const string Wine = "/usr/lib/wine/wine64";
    private const string Server = "/usr/lib/wine/wineserver64";

    protected static string Artifacts { get; } = Path.GetDirectoryName(Deployment.Programs)!;

    protected override bool MountsStages => false;

    protected string Drive => Path.Combine(Prefix, "drive_c");

    protected string System32 => Path.Combine(Drive, "windows/system32");

    private string Prefix => Lab.PathOf("wine");

    protected override async Task StopAsync()
    {
        if (Directory.Exists(Prefix))
        {
            await Lab.Start("env", $"WINEPREFIX={Prefix}", Server, "--kill").Exited;
            await Lab.Start("env", $"WINEPREFIX={Prefix}", Server, "--wait").Exited;
        }
    }

    protected string Read(string file) =>
        File.Exists(Path.Combine(Drive, file)) ? File.ReadAllText(Path.Combine(Drive, file)) : "";

    protected async Task<string> WineAsync(params string[] command)
    {
        (int exitCode, string printed) = await TryWineAsync(command);
        Assert.True(
            exitCode == 0,
            $"{string.Join(' ', command)} exited with {exitCode}: {printed}{Read("simulation.log")}"
        );
        return printed;
    }

    // Wine's services inherit the first program's output, and would hold a pipe open; so it goes through a file.
    protected async Task<(int ExitCode, string Printed)> TryWineAsync(params string[] command)
    {
        string output = Lab.PathOf($"{Guid.NewGuid():N}.wine");
        Child wine = Lab.Start(
            "env",
            [
                $"WINEPREFIX={Prefix}",
                "WINEDEBUG=-all,+eventlog",
                "WINEDLLOVERRIDES=fltmgr.sys,ndis.sys,fltlib=n;mshtml,winedbg.exe,winemenubuilder.exe=",
                "sh",
                "-c",
                "\"$@\" >\"$0\" 2>&1",
                output,
                Wine,
                .. command,
            ]
        );
        return (await wine.Exited.WaitAsync(TimeSpan.FromMinutes(3)), await File.ReadAllTextAsync(output));
    }

    /// <summary>The slave is Wine's child and not the lab's, so a failure must ask Wine what became of it.</summary>
    protected async Task SlaveStagesAsync(int count)
    {
        try
        {
            await Lab.StagesAsync(count);
        }
        catch (TimeoutException error)
        {
            await TryWineAsync("sc", "query", "IOFlowSlave");
            Assert.Fail(
                $"{error.Message}{Read("simulation.log")}{string.Concat(Directory.GetFiles(Lab.Root, "*.wine").Select(File.ReadAllText))}"
            );
        }
    }

    protected async Task StartWineAsync()
    {
        string substitutes = Path.Combine(Artifacts, "native/release/windows");
        Need(Wine);
        Need(Path.Combine(Artifacts, "wine/bin/ioflow.exe"));
        Directory.CreateDirectory(Prefix);

        // This returns once the server listens. One that a program started for itself would not stay for the services.
        await Lab.RunAsync("env", $"WINEPREFIX={Prefix}", "sh", "-c", $"{Server} --persistent >/dev/null 2>&1");
        await WineAsync("winecfg", "-v", "win10");
        File.Copy(
            Path.Combine(substitutes, "fltmgr.sys"),
            Path.Combine(System32, "drivers/fltmgr.sys"),
            overwrite: true
        );
        File.Copy(Path.Combine(substitutes, "ndis.sys"), Path.Combine(System32, "drivers/ndis.sys"), overwrite: true);
        File.Copy(Path.Combine(substitutes, "fltlib.dll"), Path.Combine(System32, "fltlib.dll"), overwrite: true);
    }
}
