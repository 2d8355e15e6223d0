using IOFlow.Lab;
using IOFlow.Tests.EndToEnd;

namespace IOFlow.Tests.Windows;

/// <summary>A Wine prefix of the test's own, with the simulations as fltmgr.sys and ndis.sys.</summary>
public abstract class WineTest : LabTest
{
    private const string Wine = "/usr/lib/wine/wine64";

    protected static string Artifacts { get; } = Path.GetDirectoryName(Deployment.Programs)!;

    protected override bool MountsStages => false;

    protected string Drive => Path.Combine(Prefix, "drive_c");

    protected string System32 => Path.Combine(Drive, "windows/system32");

    private string Prefix => Lab.PathOf("wine");

    protected override async Task StopAsync()
    {
        if (Directory.Exists(Drive))
        {
            await Lab.Start("env", $"WINEPREFIX={Prefix}", "/usr/lib/wine/wineserver64", "--kill").Exited;
            await Lab.Start("env", $"WINEPREFIX={Prefix}", "/usr/lib/wine/wineserver64", "--wait").Exited;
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
        string output = Lab.PathOf($"{Guid.NewGuid():N}.txt");
        Child wine = Lab.Start(
            "env",
            [
                $"WINEPREFIX={Prefix}",
                "WINEDEBUG=-all",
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

    protected async Task StartWineAsync()
    {
        string substitutes = Path.Combine(Artifacts, "native/release/windows");
        Need(Wine);
        Need(Path.Combine(Artifacts, "wine/bin/ioflow.exe"));
        Directory.CreateDirectory(Prefix);
        Lab.Start("env", $"WINEPREFIX={Prefix}", "/usr/lib/wine/wineserver64", "--foreground", "--persistent");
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
