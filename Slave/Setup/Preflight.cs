using IOFlow.Slave.Windows;

namespace IOFlow.Slave.Setup;

public enum Verdict
{
    Pass,

    /// <summary>IOFlow will run, with the limit that the finding names.</summary>
    Warning,

    /// <summary>IOFlow will not run.</summary>
    Fail,
}

/// <param name="Check">Scripts select by it, so it keeps its meaning.</param>
public sealed record Finding(string Check, Verdict Result, string Detail);

/// <summary>Whether a Windows machine is fit for its roles. It changes nothing.</summary>
/// <param name="drivers">The driver package.</param>
internal sealed class Preflight(ISystem system, IMachine machine, string drivers)
{
    private const string Smb = LocalStorage.SmbNamespace;
    private const int Named = 5;

    private static readonly Version Server2016 = new(10, 0, 14393);

    public IReadOnlyList<Finding> Run(MachineRoles roles)
    {
        List<Finding> findings = [Try("os", OperatingSystem)];
        if ((roles & MachineRoles.Stages) != 0)
        {
            findings.Add(Try("signing", Signing));
            findings.Add(Try("storage-qos", StorageQos));
            if (roles.HasFlag(MachineRoles.FileServer))
            {
                findings.Add(Try("fsctl-allow-list", AllowList));
            }

            findings.Add(Try("smb-direct", () => SmbDirect(roles)));
        }

        return findings;
    }

    private static Finding Try(string check, Func<(Verdict, string)> run)
    {
        try
        {
            (Verdict result, string detail) = run();
            return new(check, result, detail);
        }
        catch (Exception error)
        {
            return new(check, Verdict.Warning, $"{check} could not be checked: {error.Message}");
        }
    }

    private static string Some(List<string> names) =>
        string.Join(", ", names.Take(Named)) + (names.Count > Named ? $" and {names.Count - Named} more" : "");

    private (Verdict, string) OperatingSystem() =>
        !system.IsX64 ? (Verdict.Fail, "this is not x64 Windows")
        : system.Version < Server2016
            ? (Verdict.Fail, $"Windows {system.Version} is older than Windows Server 2016 and Windows 10 1607")
        : (Verdict.Pass, $"Windows {system.Version}, x64");

    private (Verdict, string) Signing()
    {
        const uint Enforced = 0x1;
        const uint TestSigning = 0x2;
        const string SecureBoot = @"SYSTEM\CurrentControlSet\Control\SecureBoot\State";
        const string Remedy = "run 'bcdedit /set testsigning on', and restart";
        if (!File.Exists(Path.Combine(drivers, "ioflow.sys")))
        {
            return (Verdict.Fail, $"there is no ioflow.sys in {drivers}");
        }

        return !DriverSetup.IsTestSigned(drivers)
                ? (Verdict.Pass, "the drivers are no lab build; Windows checks their signature as it loads them")
            : (system.CodeIntegrity & (Enforced | TestSigning)) != Enforced
                ? (Verdict.Pass, "the drivers are test-signed, which this machine allows")
            : system.Read(SecureBoot, "UEFISecureBootEnabled") is 1
                ? (Verdict.Fail, $"the drivers are test-signed, and Secure Boot is on: turn it off, {Remedy}")
            : (Verdict.Fail, $"the drivers are test-signed, and test signing is off: {Remedy}");
    }

    // The filter is loaded on most machines and does no harm, so what counts is whether it has anything to enforce.
    private (Verdict, string) StorageQos()
    {
        string filter = $"Windows's Storage QoS filter is {(system.IsRunning("storqosflt") ? "loaded" : "not loaded")}";
        IReadOnlyList<WmiRow>? disks = machine.Query(
            HyperV.Namespace,
            "Msvm_StorageAllocationSettingData",
            "InstanceID",
            "HostResource",
            "IOPSLimit",
            "IOPSReservation",
            "StorageQoSPolicyID"
        );
        if (disks is null)
        {
            return system.IsRunning("storqosflt") && system.IsRunning("ClusSvc")
                ? (
                    Verdict.Warning,
                    $"{filter} on this cluster node; a disk with a policy in both systems is throttled twice, so see Get-StorageQosFlow"
                )
                : (Verdict.Pass, $"{filter}, and there is no Hyper-V");
        }

        // Hyper-V also lists each setting's default and range, as disks with no file.
        List<string> limited =
        [
            .. disks
                .Where(disk =>
                    disk.Number("IOPSLimit") > 0
                    || disk.Number("IOPSReservation") > 0
                    || (Guid.TryParse(disk.Text("StorageQoSPolicyID"), out Guid policy) && policy != Guid.Empty)
                )
                .SelectMany(disk => disk.Texts("HostResource").Where(file => file.Length > 0))
                .Distinct()
                .Order(StringComparer.Ordinal),
        ];
        return limited.Count == 0
            ? (Verdict.Pass, $"{filter}, and no disk has a policy or a limit of Windows's")
            : (
                Verdict.Warning,
                $"{filter}, and these disks have a policy or a limit of Windows's, so would be throttled twice: {Some(limited)}"
            );
    }

    private (Verdict, string) AllowList() =>
        system
            .Names(DriverSetup.AllowList)
            .Any(name => system.Read(DriverSetup.AllowList, name) is DriverSetup.TagControlCode)
            ? (Verdict.Pass, $"FsctlAllowList has 0x{DriverSetup.TagControlCode:x}, the hosts' tag")
            : (
                Verdict.Warning,
                $"FsctlAllowList lacks 0x{DriverSetup.TagControlCode:x}, the hosts' tag; the role file-server adds it, and the Server service then needs a restart"
            );

    private (Verdict, string) SmbDirect(MachineRoles roles)
    {
        List<string> adapters =
        [
            .. new[]
            {
                (Role: MachineRoles.Host, Class: "MSFT_SmbClientNetworkInterface"),
                (Role: MachineRoles.FileServer, Class: "MSFT_SmbServerNetworkInterface"),
            }
                .Where(side => roles.HasFlag(side.Role))
                .SelectMany(side => machine.Query(Smb, side.Class, "FriendlyName", "RdmaCapable") ?? [])
                .Where(adapter => adapter.Flag("RdmaCapable"))
                .Select(adapter => adapter.Text("FriendlyName"))
                .Distinct(),
        ];
        return adapters.Count == 0
            ? (Verdict.Pass, "SMB has no RDMA adapter")
            : (
                Verdict.Warning,
                $"SMB Direct can use {Some(adapters)}; storage policies hold there, but policies for packets and latency targets' marks do not"
            );
    }
}
