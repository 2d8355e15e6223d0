using System.Text.Json;
using IOFlow.Lab;

namespace IOFlow.Tests.EndToEnd;

[Trait("Lane", "1")]
public sealed class FailureTests : LabTest
{
    private string Server => Lab.PathOf("server");

    [Fact]
    public async Task Controller_KilledAndRestarted_IoGoesOnAndItTakesItsStagesBack()
    {
        (Child controller, _) = await Lab.TwoHostsAsync(await SteadyDiskAsync());
        await Lab.ApplyAsync(Ceiling("600 IOPS", "vm1..2"));
        string exported = await Lab.IOFlow("export", "--state", Lab.State).SucceedAsync();
        Task<FioResult[]> load = Lab.FioAsync(5, 1, new(1, Lab.PathOf("host1"), 8), new(2, Lab.PathOf("host2"), 8));
        await FlowAsync("vm2", flow => flow.Iops > 200);

        await controller.StopAsync(Signal.Kill);
        AssertNear(600, (await load).Sum(vm => vm.Iops));

        await Lab.ControllerAsync();
        await Lab.StagesAsync(3);
        Assert.Equal(exported, await Lab.IOFlow("export", "--state", Lab.State).SucceedAsync());
        AssertNear(600, await IopsAsync(Lab.PathOf("host1")));
    }

    [Fact]
    public async Task Controller_AwayForLong_AHostThatWasIdleGetsItsRestingSlice()
    {
        (Child controller, _) = await Lab.TwoHostsAsync(await SteadyDiskAsync());
        await Lab.ApplyAsync(Ceiling("1200 IOPS", "vm1..2"));
        await IopsAsync(Lab.PathOf("host2"), vm: 2);
        Lab.StartFio(new FioJob(1, Lab.PathOf("host1"), 8));
        await FlowAsync("vm1", flow => flow.Iops > 1000);

        await controller.StopAsync(Signal.Kill);
        await Task.Delay(TimeSpan.FromSeconds(11));

        AssertNear(600, await IopsAsync(Lab.PathOf("host2"), vm: 2));
    }

    [Fact]
    public async Task Slave_Killed_ItsStageKeepsEnforcingAndApplyNamesItUntilItIsBack()
    {
        (Child controller, Child slave) = await StartServerAsync();
        int stage = Lab.StageProcesses()[Server];
        await slave.StopAsync(Signal.Kill);
        AssertNear(300, await IopsAsync(Server));

        // The controller must remember across its own restart that a stage is missing.
        await controller.StopAsync();
        await Lab.ControllerAsync();
        Child apply = Lab.IOFlow(
            "apply",
            Lab.Write("next.yaml", Ceiling("600 IOPS")),
            "--timeout",
            "300ms",
            "--state",
            Lab.State
        );
        Assert.Equal(3, await apply.Exited);
        Assert.Contains($"server:{Server}: LostCommunication", apply.Errors);

        await Lab.SlaveAsync("server", "server", Lab.PathOf("disk"));
        await Lab.StagesAsync(1);
        Assert.Equal(stage, Lab.StageProcesses()[Server]);
        AssertNear(600, await IopsAsync(Server));
    }

    [Fact]
    public async Task Apply_ToAPausedSlave_DoesNotReportSuccess()
    {
        (_, Child slave) = await StartServerAsync();
        slave.Send(Signal.Stop);

        Assert.Equal(
            3,
            await Lab.IOFlow(
                "apply",
                Lab.Write("next.yaml", Ceiling("600 IOPS")),
                "--timeout",
                "300ms",
                "--state",
                Lab.State
            ).Exited
        );
        slave.Send(Signal.Continue);
        Assert.Equal(0, await Lab.IOFlow("apply", Lab.PathOf("next.yaml"), "--state", Lab.State).Exited);
    }

    [Fact]
    public async Task Stage_KilledOrRestartedWithNoController_ComesBackWithItsLimits()
    {
        (Child controller, Child slave) = await StartServerAsync();
        await controller.StopAsync(Signal.Kill);
        int stage = Lab.StageProcesses()[Server];

        Child.Send(stage, Signal.Kill);
        await Lab.UntilAsync(() =>
            Task.FromResult(
                Lab.StageProcesses().GetValueOrDefault(Server, stage) != stage && File.Exists($"{Server}/disk0.vhdx")
            )
        );
        AssertNear(300, await IopsAsync(Server));

        Assert.Equal(0, await slave.StopAsync());
        Assert.Empty(Lab.Mounts());
        await Lab.SlaveAsync("server", "server", Lab.PathOf("disk"));
        AssertNear(300, await IopsAsync(Server));
    }

    [Fact]
    public async Task Host_StoppedOrForgotten_IsNoLongerWaitedFor()
    {
        (_, Child[] slaves) = await Lab.TwoHostsAsync(await SteadyDiskAsync());
        await slaves[1].StopAsync();
        await slaves[2].StopAsync(Signal.Kill);

        await Lab.UntilAsync(async () => await Lab.IOFlow("forget", "host2", "--state", Lab.State).Exited == 0);

        Assert.Equal(1, await Lab.IOFlow("forget", "server", "--state", Lab.State).Exited);
        using JsonDocument status = JsonDocument.Parse(
            await Lab.IOFlow("status", "--json", "--state", Lab.State).SucceedAsync()
        );
        Assert.Equal(
            ["server"],
            status
                .RootElement.GetProperty("stages")
                .EnumerateArray()
                .Select(stage => stage.GetProperty("host").GetString())
        );
    }

    [Fact]
    public async Task SecondSlave_OnAMountInUse_IsRefusedAndHarmsNothing()
    {
        await StartServerAsync();

        Child second = Lab.IOFlow(
            "slave",
            "--role",
            "server",
            "--share",
            $"X={Lab.PathOf("disk")}:{Server}",
            "--state",
            Lab.PathOf("second"),
            "--controller",
            $"{Lab.Controller}"
        );

        Assert.Equal(1, await second.Exited);
        Assert.Contains("in use by another slave", second.Errors);
        AssertNear(300, await IopsAsync(Server));
    }

    [Fact]
    public async Task Up_SecondShareCannotStart_UnmountsTheFirst()
    {
        Child up = Lab.IOFlow(
            "up",
            "--share",
            $"X={await SteadyDiskAsync()}:{Up}",
            "--share",
            $"Y={Lab.PathOf("missing")}:{Lab.PathOf("y")}",
            "--state",
            Lab.State,
            "--port",
            "0"
        );

        Assert.Equal(1, await up.Exited);
        Assert.Contains("missing of share Y does not exist", up.Errors);
        Assert.Empty(Lab.Mounts());
    }

    [Fact]
    public async Task Up_KilledAndRestartedWronglyAndThenWithAnotherShare_LeavesItsStageServingAndSaysSo()
    {
        await (await Lab.UpAsync(Ceiling("300 IOPS"), await SteadyDiskAsync())).StopAsync(Signal.Kill);
        string[] up = ["up", "--state", Lab.State, "--port", "0", "--share"];

        Assert.Equal(1, await Lab.IOFlow([.. up, $"X={Lab.PathOf("disk")}:{Up}", "--share", "Y=missing:y"]).Exited);
        Child other = Lab.IOFlow([.. up, $"Y={Lab.Folder("disk2", 0)}:y"]);
        await Lab.UntilAsync(() => Task.FromResult(other.Errors.Contains($"{Up} is out of contact")));

        Assert.Equal(
            3,
            await Lab.IOFlow(
                "apply",
                Lab.Write("next.yaml", Ceiling("9 IOPS")),
                "--timeout",
                "300ms",
                "--state",
                Lab.State
            ).Exited
        );
        AssertNear(300, await IopsAsync(Up));
    }

    [Fact]
    public async Task Slave_StoppedJustAfterItsStageDied_LeavesNoDeadMount()
    {
        (_, Child slave) = await StartServerAsync();
        Child.Send(Lab.StageProcesses()[Server], Signal.Kill);
        await Lab.UntilAsync(() => Task.FromResult(slave.Errors.Contains("Lost the stage")));

        Assert.Equal(0, await slave.StopAsync());

        Assert.Empty(Lab.Mounts());
    }

    private async Task<(Child Controller, Child Slave)> StartServerAsync()
    {
        (Child, Child) processes = (
            await Lab.ControllerAsync(),
            await Lab.SlaveAsync("server", "server", await SteadyDiskAsync())
        );
        await Lab.StagesAsync(1);
        await Lab.ApplyAsync(Ceiling("300 IOPS"));
        return processes;
    }
}
