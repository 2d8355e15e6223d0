using System.Security.Cryptography;
using IOFlow.Lab;
using IOFlow.Protocol.Admin;

namespace IOFlow.Tests.EndToEnd;

[Trait("Lane", "2")]
public sealed class ScanningTests : ScanTest
{
    [Fact]
    public async Task Samba_TrustedAndUntrustedVms_ExactlyTheUntrustedAreScanned()
    {
        Clamd clamd = await ClamdAsync();
        await Lab.UpAsync(Routed(), Lab.Folder("disk", megabytes: 2), "--scanner", clamd.Unix);
        string infected = Lab.Write("infected", $"before {Clamd.Marker} after");

        (double, string Status)[] steps = await SmbAsync(
            ("vm1", $"put {Lab.PathOf("disk/disk0.vhdx")} clean.bin"),
            ("vm1", $"get clean.bin {Lab.PathOf("fetched")}"),
            ("vm1", $"put {infected} dropped.exe"),
            ("vm2", $"put {infected} sample.exe"),
            ("vm2", "get sample.exe /dev/null"),
            ("vm1", "get sample.exe /dev/null")
        );

        Assert.Equal(
            ["", "", "NT_STATUS_ACCESS_DENIED", "", "", "NT_STATUS_ACCESS_DENIED"],
            steps.Select(step => step.Status)
        );
        Assert.Equal(
            await File.ReadAllBytesAsync(Lab.PathOf("disk/disk0.vhdx")),
            await File.ReadAllBytesAsync(Lab.PathOf("fetched"))
        );
        Assert.Empty(await File.ReadAllTextAsync(Lab.PathOf("disk/dropped.exe")));
        Alert alert = await AlertAsync(alert => alert.File == "sample.exe");
        Assert.Equal(
            ("Detection", "vm1", "X", clamd.Signature, "open"),
            (alert.Kind, alert.Vm, alert.Share, alert.Signature, alert.Occasion)
        );
        Assert.Matches(
            $"Detection +- +vm1 on X +'scanner' found {clamd.Signature} in dropped.exe, on write",
            await Lab.IOFlow("alerts", "--state", Lab.State).SucceedAsync()
        );
        await FlowAsync("vm1", flow => flow.Stages[0] is { Detections: >= 2, Scans: >= 5, FailedScans: 0 });
        Assert.All((await Lab.FlowsAsync()).Where(flow => flow.Vm != "vm1"), flow =>
            Assert.Equal(0, flow.Stages[0].Scans)
        );
        Assert.Contains(
            "Routed through scanner",
            await Lab.IOFlow("explain", "vm1", "--state", Lab.State).SucceedAsync()
        );
    }

    [Fact]
    public async Task Write_ThatCompletesASignature_IsDeniedOverTcpAndLeavesTheOldDataEvenInADiskTooLargeToScanWhole()
    {
        await Lab.UpAsync(Routed(), Lab.Folder("disk", disks: 1, megabytes: 17), "--scanner", (await ClamdAsync()).Tcp);
        (string disk, string backing) = ($"{Up}/disk0.vhdx", Lab.PathOf("disk/disk0.vhdx"));
        Assert.Empty(await WriteAsync(1, disk, Clamd.Marker[..20], 4076));
        Assert.Empty(await WriteAsync(1, disk, Clamd.Marker[20..], 1 << 20));
        Assert.Empty(await WriteAsync(2, disk, Clamd.Marker));
        byte[] before = await File.ReadAllBytesAsync(backing);

        Assert.Contains(Denied, await WriteAsync(1, disk, Clamd.Marker[20..], 4096));
        Assert.Contains(Denied, await WriteAsync(1, disk, Clamd.Marker[..20], (1 << 20) - 20));

        Assert.Equal(before, await File.ReadAllBytesAsync(backing));
        Assert.StartsWith(Clamd.Marker, await ReadAsync(1, disk));
    }

    [Fact]
    public async Task WholeFile_ThatOnlyItsHashGivesAway_IsFoundAtCloseAndItsVerdictLastsUntilItChanges()
    {
        byte[] content = RandomNumberGenerator.GetBytes(3 << 20);
        Clamd clamd = new(Lab, "Test");
        await File.WriteAllBytesAsync(Lab.PathOf("payload"), content);
        Lab.Write("Test/whole.hsb", $"{Convert.ToHexString(SHA256.HashData(content))}:{content.Length}:Whole\n");
        Need(Clamd.Program);
        await clamd.StartAsync();
        await Lab.UpAsync(Routed(", unscanned: allow"), Lab.Folder("disk", disks: 0), "--scanner", clamd.Unix);

        Child copy = StartAs(1, "dd", $"if={Lab.PathOf("payload")}", $"of={Up}/tool", "bs=256k");
        Assert.Equal(1, await copy.Exited);
        Assert.Equal(
            ("close", "Whole.UNOFFICIAL"),
            await AlertAsync(alert => alert.File == "tool") is var alert ? (alert.Occasion, alert.Signature) : default
        );

        await clamd.Process.StopAsync(Signal.Kill);
        Assert.Contains(Denied, await ReadAsync(1, $"{Up}/tool"));
        await File.WriteAllTextAsync(Lab.PathOf("disk/tool"), "changed behind the stage");
        Assert.Equal("changed behind the stage", await ReadAsync(1, $"{Up}/tool"));
        Assert.Equal("ScanFailed", (await AlertAsync(alert => alert.Error.Length > 0)).Kind);
    }

    [Fact]
    public async Task RoutedFlow_UnderACeiling_GetsItWholeAndLosesNoData()
    {
        await Lab.UpAsync(
            Routed(", max: 150 IOPS"),
            await SteadyDiskAsync(megabytes: 1),
            "--scanner",
            (await ClamdAsync()).Unix
        );

        FioResult[] writes = await Lab.FioAsync(2, 0.5, new FioJob(1, Up, 8, "rw=randwrite size=1m"));
        await Lab.FioAsync(
            0,
            0,
            new FioJob(1, Up, 8, "rw=write size=256k time_based=0 verify=crc32c verify_state_save=0")
        );

        AssertNear(150, writes[0].Iops);
        await FlowAsync("vm1", flow => flow.Stages[0].Scans > 350);
    }

    [Fact]
    public async Task Chain_OfAScannerOnOneHostAndAnotherOnTheServer_ScansEachWriteOnceAtEachInOrder()
    {
        (Clamd first, Clamd second) = (
            await ClamdAsync("First"),
            await ClamdAsync("Second", "only-the-second-knows-this-one")
        );
        await Lab.ControllerAsync();
        await Lab.SlaveAsync(
            "server",
            "server",
            Lab.Folder("disk", disks: 1, megabytes: 17),
            "X",
            "--scanner",
            $"b={second.Tcp}"
        );
        await Lab.SlaveAsync("host1", "client", Lab.PathOf("server"), "X", "--scanner", $"a={first.Unix}");
        await Lab.StagesAsync(2);
        Assert.Contains("did you mean", Assert.Single((await TryApplyAsync(Routed(route: "aa"))).Problems).Message);
        Assert.False((await TryApplyAsync(Routed(route: "[b, a]"))).Accepted);
        await Lab.ApplyAsync(Routed(route: "[a, b]"));
        string disk = Lab.PathOf("host1/disk0.vhdx");

        Assert.Empty(await WriteAsync(1, disk, "harmless"));
        Assert.Contains(Denied, await WriteAsync(1, disk, $"only-the-second-knows-this-one {Clamd.Marker}"));
        Assert.Contains(Denied, await WriteAsync(1, disk, "only-the-second-knows-this-one"));
        Assert.Empty(await WriteAsync(2, Lab.PathOf("host1/small"), "only-the-second-knows-this-one"));
        Assert.Contains(Denied, await ReadAsync(1, Lab.PathOf("host1/small")));

        await AlertAsync(alert => alert is { File: "small", Vm: "vm1", Host: "host1", Scanner: "b" });
        Assert.StartsWith("host1:", (await AlertAsync(alert => alert.Signature == first.Signature)).Stage);
        await Lab.UntilAsync(async () => (await ScansAsync("host1"), await ScansAsync("server")) == (3, 3));
        Assert.Equal("harmless", (await File.ReadAllTextAsync(Lab.PathOf("disk/disk0.vhdx")))[..8]);
    }
}
