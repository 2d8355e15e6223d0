using IOFlow.Lab;
using IOFlow.Protocol.Admin;

namespace IOFlow.Tests.EndToEnd;

/// <summary>The bypass, the mode that only observes, and who may reach a stage.</summary>
[Trait("Lane", "2")]
public sealed class SwitchTests : LabTest
{
    private string Server => Lab.PathOf("server");

    [Fact]
    public async Task Bypass_WithNoControllerAndThenNoSlave_FreesTheHostAndOutlastsAReboot()
    {
        Child controller = await Lab.ControllerAsync();
        Child slave = await Lab.SlaveAsync("server", "server", await SteadyDiskAsync());
        await Lab.StagesAsync(1);
        await Lab.ApplyAsync(Ceiling("100 IOPS"));
        await controller.StopAsync(Signal.Kill);

        await BypassAsync("on");
        Assert.InRange(await BriefIopsAsync(), 300, double.MaxValue);

        await slave.StopAsync();
        slave = await Lab.SlaveAsync("server", "server", Lab.PathOf("disk"));
        Assert.InRange(await BriefIopsAsync(), 300, double.MaxValue);
        await Lab.ControllerAsync();
        await Lab.UntilAsync(async () =>
            (await Lab.Admin.GetStatusAsync(new GetStatusRequest())).Stages is [{ Status: "Bypassed" }]
        );

        await slave.StopAsync(Signal.Kill);
        await BypassAsync("off");
        AssertNear(100, await BriefIopsAsync());
    }

    [Fact]
    public async Task Observe_OverACeiling_HoldsNothingAndReportsTheExcess()
    {
        await Lab.UpAsync($"{Ceiling("100 IOPS")}mode: observe", await SteadyDiskAsync());
        Lab.StartFio(new FioJob(1, Up, 4, "rate_iops=500"));

        Flow flow = await FlowAsync("vm1", flow => flow.Iops is > 450 and < 550);

        AssertNear(flow.Iops - 100, flow.WouldHoldIops);
        Assert.Equal(0, flow.HeldMs);
        Assert.Contains("would hold", await Lab.IOFlow("flows", "--state", Lab.State).SucceedAsync());
    }

    [Fact]
    public async Task AnotherAccount_CanUseNeitherTheControllerNorAStagesSocketEvenIfItsModeIsOpened()
    {
        await Lab.ControllerAsync();
        string ioflow = Lab.PathOf("ioflow");
        File.Copy(Path.Combine(Deployment.Programs, "ioflow"), ioflow);
        Child status = StartAs(1, ioflow, "status", "--state", Lab.State);
        Assert.Equal(1, await status.Exited);
        Assert.Contains("only the controller's account", status.Errors);

        string socket = Lab.PathOf("stage.sock");
        Lab.Start(
            Path.Combine(Deployment.Programs, "services/ioflow-fuse"),
            "--role",
            "server",
            "--host",
            "h",
            "--share",
            "X",
            "--backing",
            Lab.Folder("disk", 0),
            "--mount",
            Server,
            "--socket",
            socket
        );
        await Lab.UntilAsync(() => Task.FromResult(Lab.Mounts().Count == 1));
        Assert.Equal(UnixFileMode.None, File.GetUnixFileMode(socket) & (UnixFileMode)0b111_111);
        File.SetUnixFileMode(socket, (UnixFileMode)0b111_111_111);
        string[] getQueueInfo = ["bash", "-c", @"printf '\n\0\0\0\6\0\0\0\1\0' | socat -t5 - UNIX:$0 | wc -c", socket];

        await Lab.UntilAsync(async () => await Lab.RunAsync("env", getQueueInfo) != "0\n");
        Assert.Equal("0\n", await StartAs(1, getQueueInfo).SucceedAsync());
    }

    private Task<string> BypassAsync(string position) =>
        Lab.IOFlow("bypass", position, "--state", Lab.PathOf("server-state")).SucceedAsync();

    private async Task<double> BriefIopsAsync() =>
        (await Lab.FioAsync(1.5, 0.2, new FioJob(1, Server, 2, "rate_iops=2000")))[0].Iops;
}
