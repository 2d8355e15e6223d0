using IOFlow.Protocol.Control;

namespace IOFlow.Slave.Windows;

/// <summary>The VMs of a Hyper-V host, from WMI.</summary>
internal static class HyperV
{
    public const string Namespace = @"root\virtualization\v2";

    /// <summary>The VMs without their disks, which is cheap. Null where there is no Hyper-V.</summary>
    public static List<HostedVm>? ReadVms(IMachine machine)
    {
        if (machine.Query(Namespace, "Msvm_ComputerSystem", "Name", "ElementName", "EnabledState") is not { } systems)
        {
            return null;
        }

        // VMs run on while their management service is stopped, so an empty answer must not be taken for "no VMs".
        if (systems.Count == 0)
        {
            throw new IOException("Hyper-V lists not even the host; is its management service running?");
        }

        // A VM that is migrating in is a planned one until it takes over, but opens its disks before that.
        IReadOnlyList<WmiRow> planned =
            machine.Query(Namespace, "Msvm_PlannedComputerSystem", "Name", "ElementName") ?? [];
        return
        [
            .. systems
                .Select(row => VmOf(row, IsRunning(row.Number("EnabledState"))))
                .Concat(planned.Select(row => VmOf(row, running: false)))
                .OfType<HostedVm>()
                .DistinctBy(vm => vm.Id)
                .OrderBy(vm => vm.Id, StringComparer.Ordinal),
        ];
    }

    /// <summary>The paths of the virtual hard disks, by VM id.</summary>
    public static ILookup<string?, string> ReadDisks(IMachine machine)
    {
        // A resource's InstanceID starts with that of the settings that it belongs to. Checkpoints have settings too.
        IReadOnlyList<WmiRow> settings =
            machine.Query(
                Namespace,
                "Msvm_VirtualSystemSettingData",
                "InstanceID",
                "VirtualSystemIdentifier",
                "VirtualSystemType"
            ) ?? [];
        IReadOnlyList<WmiRow> resources =
            machine.Query(
                Namespace,
                "Msvm_StorageAllocationSettingData",
                "InstanceID",
                "ResourceSubType",
                "HostResource"
            ) ?? [];
        return settings
            .Where(row =>
                row.Text("VirtualSystemType")
                    is "Microsoft:Hyper-V:System:Realized"
                        or "Microsoft:Hyper-V:System:Planned"
            )
            .Join(
                resources.Where(row => row.Text("ResourceSubType") == "Microsoft:Hyper-V:Virtual Hard Disk"),
                vm => vm.Text("InstanceID"),
                disk => disk.Text("InstanceID").Split('\\')[0],
                (vm, disk) =>
                    (
                        Vm: IdOf(vm.Text("VirtualSystemIdentifier")),
                        Path: disk.Texts("HostResource").FirstOrDefault() ?? ""
                    ),
                StringComparer.OrdinalIgnoreCase
            )
            .Where(disk => disk.Path.Length > 0)
            .Distinct()
            .OrderBy(disk => disk.Path, StringComparer.Ordinal)
            .ToLookup(disk => disk.Vm, disk => disk.Path);
    }

    // The host is listed too. Captions are localized, but only a VM's Name is a GUID.
    private static HostedVm? VmOf(WmiRow row, bool running) =>
        IdOf(row.Text("Name")) is { } id
            ? new HostedVm
            {
                Id = id,
                Name = row.Text("ElementName"),
                Running = running,
            }
            : null;

    private static string? IdOf(string text) => Guid.TryParse(text, out Guid id) ? $"{id}" : null;

    // Enabled, shutting down, paused, starting, or paused for lack of space: its disks are open.
    private static bool IsRunning(long enabledState) => enabledState is 2 or 4 or 9 or 10 or 32768;
}
