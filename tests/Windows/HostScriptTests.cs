using System.Text.RegularExpressions;
using IOFlow.Lab;
using IOFlow.Tests.EndToEnd;

namespace IOFlow.Tests.Windows;

/// <summary>Test-IOFlowHost.ps1 in PowerShell 7 on Linux, with the stand-ins of windows-tools.sh.</summary>
public sealed class HostScriptTests : LabTest
{
    [Fact]
    [Trait("Lane", "1")]
    public async Task Script_WhereTheCeilingHoldsButVerifierIsOff_FailsThatCheckAlone()
    {
        (int exitCode, string table) = await RunAsync(Lab.PathOf("mount"), verified: "other.sys");

        Assert.Equal((1, "Pass Fail Pass Pass Pass Pass Pass Pass"), (exitCode, Results(table)));
        Assert.Contains("verifier /standard /driver ioflow.sys", table, StringComparison.Ordinal);
        Assert.False(File.Exists(Lab.PathOf("loaded")));
        Assert.Empty(Directory.GetFiles(Lab.PathOf("disk")));
    }

    [Fact]
    public async Task Script_WhereIoGoesAroundTheStage_FailsTheCeilingTheVmAndTheCounters()
    {
        (int exitCode, string table) = await RunAsync(Lab.PathOf("disk"), verified: "ioflow.sys");

        Assert.Equal((1, "Pass Pass Pass Pass Fail Fail Fail Pass"), (exitCode, Results(table)));
    }

    private static string Results(string table) =>
        string.Join(' ', Regex.Matches(table, @"(?<= )(Pass|Fail|Skip)(?= )").Select(match => match.Value));

    private async Task<(int, string)> RunAsync(string path, string verified)
    {
        string root = Path.GetFullPath(Path.Combine(Deployment.Programs, "../.."));
        string tools = Directory.CreateDirectory(Lab.PathOf("stand ins")).FullName;
        foreach (string tool in (string[])["fltmc", "verifier", "ioflow", "diskspd", "Save-VM", "Start-VM"])
        {
            File.CreateSymbolicLink(Path.Combine(tools, tool), Path.Combine(root, "tests/Windows/windows-tools.sh"));
        }

        Lab.Folder("disk", disks: 0);
        Directory.CreateDirectory(path);
        Child script = Lab.Start(
            "env",
            [
                "--chdir",
                root,
                $"PATH={tools}:{Environment.GetEnvironmentVariable("PATH")}",
                $"LAB={Lab.Root}",
                $"TMPDIR={tools}",
                $"VERIFIED={verified}",
                $"VM_FOLDER={path}",
                $"REAL_IOFLOW={Deployment.Programs}/ioflow",
                .. "dotnet tool run pwsh -- -NoProfile -File tools/eval/Test-IOFlowHost.ps1 -VMName root -Seconds 3 -Iops 400 -Path".Split(
                    ' '
                ),
                path,
            ]
        );
        int exitCode = await script.Exited;
        TestContext.Current.TestOutputHelper?.WriteLine(script.Output);
        Assert.Equal("", script.Errors);
        return (exitCode, script.Output);
    }
}
