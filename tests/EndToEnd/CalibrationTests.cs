using Grpc.Core;
using IOFlow.Lab;
using IOFlow.Protocol.Admin;

namespace IOFlow.Tests.EndToEnd;

[Trait("Lane", "2")]
public sealed class CalibrationTests : LabTest
{
    [Fact]
    public async Task Calibrate_ThroughACeiling_StopsAndStoresNothing()
    {
        string backing = Lab.Folder("disk", disks: 1);
        await Lab.UpAsync(Deployment.Policy("policies: [{name: all, match: {}, max: 2000 IOPS}]"), backing);

        Child run = Lab.IOFlow("calibrate", "X", "--folder", Up, "--state", Lab.State, "--megabytes", "16");

        Assert.Equal(1, await run.Exited);
        Assert.Contains("held to max 2000 IOPS", run.Errors, StringComparison.Ordinal);
        Assert.Equal(["disk0.vhdx"], Directory.GetFiles(backing).Select(Path.GetFileName));
        Assert.False((await Lab.Admin.GetStatusAsync(new GetStatusRequest())).Shares[0].Calibrated);
    }

    [Fact]
    public async Task Calibrate_GivesACapacityThatAdmitsFloorsAndOutlivesABadResultAndARestart()
    {
        string disk = Lab.Folder("a:disk", disks: 1, megabytes: 1);
        string backing = Lab.Folder("disk", disks: 1);
        Child up = await Lab.UpAsync(Deployment.Policy(""), backing);

        // Loads this short are unsteady.
        string json = await Lab.IOFlow([
                "calibrate",
                "x",
                "--folder",
                disk,
                "--state",
                Lab.State,
                .. "--megabytes 16 --seconds 0.1 --force --json".Split(' '),
            ])
            .SucceedAsync();

        SetCalibrationReply measured = SetCalibrationReply.Parser.ParseJson(json);
        Assert.Equal(["disk0.vhdx"], Directory.GetFiles(disk).Select(Path.GetFileName));
        Assert.True(measured.Share is { Calibrated: true, FloorsVerified: true, CapacityIops: > 0 });
        SetCalibrationRequest bad = new()
        {
            Share = "X",
            Calibration = measured.Calibration,
            Force = true,
        };
        bad.Calibration.Costs[0].RandomReadNs = 1;
        RpcException refusal = await Assert.ThrowsAsync<RpcException>(async () =>
            await Lab.Admin.SetCalibrationAsync(bad)
        );
        Assert.Contains("a cache answered", refusal.Status.Detail, StringComparison.Ordinal);

        await up.StopAsync(Signal.Terminate);
        await Lab.UpAsync(Deployment.Policy(""), backing);
        string Floor(double part) =>
            Deployment.Policy(
                $"policies: [{{name: p, match: {{}}, min: {(long)(part * measured.MeasuredIops)} IOPS}}]"
            );
        await Lab.ApplyAsync(Floor(0.9));
        ApplyReply reply = await Lab.Admin.ApplyAsync(new ApplyRequest { Document = Floor(2) });
        Assert.False(reply.Accepted);
        Assert.Contains(reply.Problems, problem =>
            problem.Message.Contains("is not admitted", StringComparison.Ordinal)
        );
        Assert.True(await IopsAsync(Up) > 0);
    }
}
