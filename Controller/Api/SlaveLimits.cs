using System.Net;
using Google.Protobuf.Collections;
using IOFlow.Protocol.Control;

namespace IOFlow.Controller.Api;

/// <summary>The most that one slave may say. Each check returns what is wrong, or null. docs/security.md states them.</summary>
internal static class SlaveLimits
{
    public const int MessageBytes = 64 * 1024 * 1024;
    public const int Stages = 64;
    public const int Devices = 512;
    public const int Flows = 50_000;
    public const int Vms = 4096;
    public const int Disks = 50_000;
    public const int Accounts = 100_000;

    private const int StageName = 512;
    private const int Text = 4096;
    private const int Buckets = 1024;
    private const int Few = 1024;

    public static string? Check(StageMessage message) =>
        message switch
        {
            { Registration: { } registration } => Check(registration),
            { Inventory: { } inventory } => Check(inventory),
            { Report: { } report } => Check(report),
            { Alerts.Scans: { } alerts } => alerts.Count > Few || alerts.Any(alert => alert.CalculateSize() > 16 * Text)
                ? "there are too many alerts, or one is too long"
                : null,
            { Acknowledgement.Error.Length: > Text } => "an error is too long",
            _ => null,
        };

    private static bool AreShort(IEnumerable<string> texts) => texts.All(text => text.Length <= Text);

    private static bool AreFew(IReadOnlyCollection<string> texts) => texts.Count <= Few && AreShort(texts);

    private static string? Check(Registration stage) =>
        stage is not { Stage.Length: > 0 and <= StageName, Role: >= Role.Client and <= Role.Network }
        || stage.Stage.Any(char.IsControl)
            ? $"a stage needs a role, and a name of up to {StageName} printable characters"
        : stage.Devices.Count > Devices || stage.Devices.DistinctBy(device => device.Id).Count() != stage.Devices.Count
            ? $"a stage may have {Devices} devices, and none twice"
        : stage.Epoch >= long.MaxValue ? "the stage's epoch is impossible"
        : stage.ProbeEndpoint.Length > 0 && !IPEndPoint.TryParse(stage.ProbeEndpoint, out _)
            ? "the probes' endpoint is not an address and a port"
        : !AreShort(stage.Devices.SelectMany(device => new[] { device.Share, device.Location, device.Volume }))
        || !AreFew([
            .. stage.Scanners,
            .. stage.ScannerAccounts,
            .. stage.Features,
            stage.SlaveVersion,
            stage.StageVersion,
        ])
            ? "a name is too long, or a list is"
        : stage
            .Slices.SelectMany(device => device.Buckets)
            .Any(bucket => !IsRate(bucket.Rates) || !IsRate(bucket.Resting))
            ? "a slice is not a rate"
        : Check(stage.AccountNames) ?? (stage.Inventory is null ? null : Check(stage.Inventory));

    private static bool IsRate(BucketRates? rates) =>
        rates is { NormalizedIos: >= 0 and < 1e16, Bytes: >= 0 and < 1e16, DeviceNs: >= 0 and < 1e16 };

    private static string? Check(MapField<string, string> names) =>
        names.Count > Accounts || !AreShort(names.Keys.Concat(names.Values))
            ? "there are too many accounts, or a name is too long"
            : null;

    private static string? Check(Inventory host) =>
        host.Vms.Count > Vms
        || host.Vms.Sum(vm => (long)Math.Max(vm.Disks.Count, Math.Max(vm.Locations.Count, vm.DiskBytes.Count))) > Disks
            ? $"a host may have {Vms:N0} VMs and {Disks:N0} disks"
        : !AreFew([host.AccountSid, .. host.Addresses])
        || !AreShort(
            host.Vms.SelectMany(vm => (string[])[vm.Id, vm.Name, .. vm.Disks, .. vm.Locations, .. vm.DiskBytes.Keys])
        )
            ? "a name is too long, or a list is"
        : null;

    private static string? Check(Report report) =>
        report.Flows.Count > Flows ? $"a host may have {Flows:N0} flows"
        : report.Flows.Any(flow =>
            flow.BucketWaitNs.Count > Buckets
            || flow.Vm.Length + flow.Disk.Length + flow.Host.Length > 3 * Text
            || flow.TimeHeld?.Bins.Count > 255
            || flow.TimeBelow?.Bins.Count > 255
        )
            ? "a flow has too many buckets or bins, or too long a name"
        : !AreFew([.. report.Bypassed.Keys])
        || report.Paths.Count > Few
        || report.Paths.Any(path => path.CalculateSize() > 16 * Text)
            ? "a name is too long, or a list is"
        : report.Paths.Any(path => !IPAddress.TryParse(path.Address, out _)) ? "a probe's address is not one"
        : Check(report.AccountNames);
}
