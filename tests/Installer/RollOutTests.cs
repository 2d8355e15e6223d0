using System.Text.Json;
using IOFlow.Tests.EndToEnd;
using IOFlow.Tests.PowerShell;

namespace IOFlow.Tests.Installer;

/// <summary>Install-IOFlow.ps1 in PowerShell 7 on Linux, with the stand-ins of remoting.ps1.</summary>
public sealed class RollOutTests : LabTest
{
    protected override bool MountsStages => false;

    [Fact]
    public async Task Script_OnListsOfHosts_InstallsInOrderStopsAtAFailureAndLeavesNothingBehind()
    {
        await Lab.StartPwsh("tests/Installer/remoting.ps1", Lab.Root).SucceedAsync();
        Dictionary<string, JsonElement> outcomes = JsonSerializer.Deserialize<Dictionary<string, JsonElement>>(
            File.ReadAllText(Lab.PathOf("outcomes.json"))
        )!;
        string[] List(string run, string name) => outcomes[run].GetProperty(name).Deserialize<string[]>()!;

        Assert.Equal(["hv1 Installed", "busy RestartNeeded"], List("good", "results"));
        Assert.Equal(
            "hv1, the package: ACCOUNT=\"a\"\" PURGE=\"\"yes\" CONTROLLER=\"qos1,qos2\" JOIN_TOKEN=\"t\" ROLES=\"host,file-server\"",
            List("good", "calls")[0]
        );
        Assert.Equal(
            ["hv1 Installed", "bad Failed msiexec exited with 1603: Set-up failed: no driver", "hv3 Skipped"],
            List("stopping", "results")
        );
        Assert.Contains("no driver", File.ReadAllText(Lab.PathOf("ioflow-logs/bad.log")));
        Assert.Equal(
            ["down Failed WinRM cannot complete the operation.", "hv2 Installed"],
            List("keepGoing", "results")
        );
        Assert.Equal(["'../hv2' is not a host's name or address."], List("badName", "results"));
        Assert.Empty(List("whatIf", "calls").Concat(List("badName", "calls")));
        Assert.Equal(
            ["keepGoing", "stopping"],
            outcomes.Keys.Where(run => outcomes[run].GetProperty("exitCode").GetInt32() == 1).Order()
        );
        Assert.All(outcomes.Values, run => Assert.Equal(0, run.GetProperty("left").GetInt32()));
    }
}
