using System.Diagnostics;
using IOFlow.Lab;
using IOFlow.Protocol.Admin;

namespace IOFlow.Tests.EndToEnd;

[Trait("Lane", "2")]
public sealed class ScannerFailureTests : ScanTest
{
    [Fact]
    public async Task Scanner_ThatHangsAndThenRestarts_DeniesAtTheHoldLimitDelaysNoOtherFlowAndIsWaitedFor()
    {
        Clamd clamd = await ClamdAsync();
        string policies = Deployment.Policy(
            "policies: [{name: a, match: {vms: vm1}, route: scanner}, {name: b, match: {vms: vm3}, route: scanner, unscanned: allow}]"
        );
        await Lab.UpAsync(policies, Lab.Folder("disk", megabytes: 17), "--scanner", clamd.Unix);
        Lab.Write("disk/small", "some text");
        Assert.Empty(await WriteAsync(1, $"{Up}/disk0.vhdx", "the old data"));
        clamd.Process.Send(Signal.Stop);

        Stopwatch waited = Stopwatch.StartNew();
        Task<string> allowed = WriteAsync(3, $"{Up}/disk2.vhdx", "let through");
        Task<string[]> denied = Task.WhenAll(
            Enumerable
                .Range(0, 40)
                .Select(index =>
                    index % 2 == 0 ? WriteAsync(1, $"{Up}/disk0.vhdx", "new") : ReadAsync(1, $"{Up}/small")
                )
        );
        await Lab.UntilAsync(async () =>
            (await Lab.Admin.GetStatusAsync(new GetStatusRequest())).Stages[0].HeldNow == 41
        );
        Assert.Empty(await WriteAsync(2, $"{Up}/disk1.vhdx", Clamd.Marker));
        Assert.Equal("some text", await ReadAsync(2, $"{Up}/small"));
        Assert.False(denied.IsCompleted);

        Assert.All(await denied, error => Assert.Contains(Unscanned, error));
        Assert.Empty(await allowed);
        Assert.InRange(waited.Elapsed.TotalSeconds, 9, 20);
        Assert.StartsWith("the old data", await ReadAsync(2, $"{Up}/disk0.vhdx"));
        await FlowAsync("vm1", flow => flow.Status == "ScanFailed");
        await AlertAsync(alert => alert.Error.Contains("did not answer", StringComparison.Ordinal));

        await clamd.Process.StopAsync(Signal.Kill);
        Task<string> patient = WriteAsync(1, $"{Up}/disk0.vhdx", "the new data");
        await Task.Delay(500);
        await clamd.StartAsync();
        Assert.Empty(await patient);
    }

    [Fact]
    public async Task Scanner_WithItsTemporaryFilesOnTheRoutedShare_IsNotRoutedToItself()
    {
        string scratch = Lab.Folder("disk", disks: 0);
        Clamd clamd = await ClamdAsync(
            "Test",
            Clamd.Marker,
            "User clamav",
            $"TemporaryDirectory {Lab.Folder("up", disks: 0)}",
            "StreamMaxLength 100K"
        );
        await Lab.UpAsync(
            Deployment.Policy("policies: [{name: all, match: {shares: X}, route: scanner}]"),
            scratch,
            "--scanner",
            clamd.Unix
        );

        Assert.Empty(await WriteAsync(1, $"{Up}/file", "harmless"));
        Assert.Contains(Denied, await WriteAsync(1, $"{Up}/file", Clamd.Marker));
        Assert.Contains(Unscanned, await WriteAsync(1, $"{Up}/file", new string('x', 900_000)));

        await AlertAsync(alert => alert.Error.Contains("StreamMaxLength", StringComparison.Ordinal));
        Assert.Equal(0, (await FlowAsync("clamav", flow => flow.Stages[0].Requests > 0)).Stages[0].Scans);
    }

    [Fact]
    public async Task UnknownVm_WithTheControllerGone_IsScannedAlsoByANewSlaveAndItsAlertArrivesLater()
    {
        Clamd clamd = await ClamdAsync();
        Child controller = await Lab.ControllerAsync();
        Task<Child> SlaveAsync() =>
            Lab.SlaveAsync("server", "server", Lab.Folder("disk", disks: 0), "X", "--scanner", clamd.Unix);
        Assert.Contains(
            "no slave has a scanner",
            (await TryApplyAsync(Routed())).Problems.Single(problem => !problem.Warning).Message
        );
        Child slave = await SlaveAsync();
        await Lab.StagesAsync(1);
        await Lab.ApplyAsync(Routed());
        Assert.Empty(await WriteAsync(50, Lab.PathOf("server/a"), Clamd.Marker));

        await controller.StopAsync(Signal.Kill);
        Assert.Equal(0, await slave.StopAsync());
        await SlaveAsync();

        Assert.Contains(Denied, await WriteAsync(51, Lab.PathOf("server/b"), Clamd.Marker));
        Assert.Contains(Denied, await WriteAsync(1, Lab.PathOf("server/c"), Clamd.Marker));
        Assert.Empty(await WriteAsync(2, Lab.PathOf("server/d"), Clamd.Marker));
        controller = await Lab.ControllerAsync();
        await AlertAsync(alert => alert is { File: "c", Vm: "vm1" });
        await controller.StopAsync(Signal.Kill);
        await Lab.ControllerAsync();
        Assert.Equal("uid:2051", (await AlertAsync(alert => alert.File == "b")).Vm);
    }
}
