using System.Collections.Concurrent;
using System.Net;
using IOFlow.Slave.Windows;

namespace IOFlow.Tests.Slave;

/// <param name="EnabledState">2 is running, 3 off and 6 saved.</param>
/// <param name="Planned">Migrating in.</param>
internal sealed record FakeVm(Guid Id, string Name, string[] Disks, ushort EnabledState = 2, bool Planned = false);

/// <summary>A Windows machine, with WMI rows shaped as Microsoft documents them. A test may change it at any time.</summary>
internal sealed class FakeMachine(string name) : IMachine
{
    /// <summary>Null for a machine without Hyper-V.</summary>
    public FakeVm[]? Vms { get; set; }

    /// <summary>Beside ADMIN$ and IPC$. The scope is "*" unless the share is clustered.</summary>
    public (string Name, string Path, string Scope)[] Shares { get; set; } = [];

    /// <summary>For example (@"D:\", "NTFS", @"\Device\HarddiskVolume3").</summary>
    public (string Mount, string FileSystem, string Device)[] Volumes { get; set; } = [];

    /// <summary>Names by SID.</summary>
    public ConcurrentDictionary<string, string> Accounts { get; } = [];

    /// <summary>The machine's account in the domain; null in a workgroup.</summary>
    public string? MachineSid { get; set; }

    public string[] IpAddresses { get; set; } = [];

    /// <summary>Of the virtual disks, by path.</summary>
    public ConcurrentDictionary<string, ulong> Sizes { get; } = [];

    public string? Cluster { get; set; }

    /// <summary>What every WMI query throws.</summary>
    public Exception? WmiFailure { get; set; }

    public ConcurrentQueue<string> Queried { get; } = [];

    public IReadOnlyList<WmiRow>? Query(string wmiNamespace, string wmiClass, params string[] properties)
    {
        Queried.Enqueue(wmiClass);
        IEnumerable<object>? instances = WmiFailure is { } failure
            ? throw failure
            : Instances(wmiNamespace, wmiClass, Vms);

        // As in WMI, a row has only what was selected, and a property that the class lacks is an error.
        return instances
            ?.Select(instance => new WmiRow(
                properties.ToDictionary(
                    property => property,
                    property => instance.GetType().GetProperty(property)!.GetValue(instance)
                )
            ))
            .ToList();
    }

    public ulong? VirtualBytes(string disk) => Sizes.TryGetValue(disk, out ulong bytes) ? bytes : null;

    public string? NtPath(string folder) =>
        Volumes
            .Where(volume => folder.StartsWith(volume.Mount, StringComparison.OrdinalIgnoreCase))
            .OrderByDescending(volume => volume.Mount.Length)
            .Select(volume => $@"{volume.Device}\{folder[volume.Mount.Length..].TrimEnd('\\')}")
            .FirstOrDefault();

    public string? AccountName(string sid) => Accounts.GetValueOrDefault(sid);

    public string? AccountSid(string account) =>
        account == $@"contoso.com\{name}$" ? MachineSid : Accounts.FirstOrDefault(each => each.Value == account).Key;

    public IEnumerable<IPAddress> Addresses() => IpAddresses.Append("127.0.0.1").Select(IPAddress.Parse);

    private static string Text(Guid id) => $"{id}".ToUpperInvariant();

    private static Guid CheckpointOf(FakeVm vm) => new([.. vm.Id.ToByteArray().Select(part => (byte)~part)]);

    private static object Settings(Guid settings, FakeVm vm, string type) =>
        new
        {
            InstanceID = $"Microsoft:{Text(settings)}",
            VirtualSystemIdentifier = Text(vm.Id),
            VirtualSystemType = $"Microsoft:Hyper-V:{type}",
        };

    private static object Resource(string settings, int slot, string type, string[]? path) =>
        new
        {
            InstanceID = $@"Microsoft:{settings}\83F8638B-8DCA-4152-9EDA-2CA8B33039B4\0\{slot}\L",
            ResourceSubType = $"Microsoft:Hyper-V:{type}",
            HostResource = path,
        };

    private static object Share(string share, string path, string scope, bool special) =>
        new
        {
            Name = share,
            ScopeName = scope,
            Path = path,
            Special = special,
        };

    private static object System(string id, string elementName, ushort state) =>
        new
        {
            Name = id,
            ElementName = elementName,
            EnabledState = state,
        };

    // Every VM also has a DVD and a checkpoint, and the class has defaults; none of these is a disk in use.
    private IEnumerable<object>? Instances(string wmiNamespace, string wmiClass, FakeVm[]? vms) =>
        (wmiNamespace, wmiClass) switch
        {
            (@"root\virtualization\v2", "Msvm_ComputerSystem") => vms
                ?.Where(vm => !vm.Planned)
                .Select(vm => System(Text(vm.Id), vm.Name, vm.EnabledState))
                .Prepend(System(name, name, 2)),
            (@"root\virtualization\v2", "Msvm_PlannedComputerSystem") => vms
                ?.Where(vm => vm.Planned)
                .Select(vm => System(Text(vm.Id), vm.Name, 3)),
            (@"root\virtualization\v2", "Msvm_VirtualSystemSettingData") => vms?.SelectMany(vm =>
                new[]
                {
                    Settings(vm.Id, vm, vm.Planned ? "System:Planned" : "System:Realized"),
                    Settings(CheckpointOf(vm), vm, "Snapshot:Realized"),
                }
            ),
            (@"root\virtualization\v2", "Msvm_StorageAllocationSettingData") => vms
                ?.SelectMany(vm =>
                    vm.Disks.Select((disk, slot) => Resource(Text(vm.Id), slot, "Virtual Hard Disk", [disk]))
                        .Append(Resource(Text(vm.Id), 63, "Virtual CD/DVD Disk", [@"\\library\iso\setup.iso"]))
                        .Append(Resource(Text(CheckpointOf(vm)), 0, "Virtual Hard Disk", [@"\\old\vms\before.vhdx"]))
                )
                .Append(Resource("Definition", 0, "Virtual Hard Disk", null)),
            (@"root\Microsoft\Windows\Smb", "MSFT_SmbShare") =>
            [
                Share("ADMIN$", @"C:\Windows", "*", true),
                Share("IPC$", "", "*", true),
                .. Shares.Select(share => Share(share.Name, share.Path, share.Scope, false)),
            ],
            (@"root\cimv2", "Win32_Volume") => Volumes.Select(volume => new { Name = volume.Mount, volume.FileSystem }),
            (@"root\cimv2", "Win32_ComputerSystem") =>
            [
                new
                {
                    Name = name,
                    Domain = MachineSid is null ? "WORKGROUP" : "contoso.com",
                    PartOfDomain = MachineSid is not null,
                },
            ],
            (@"root\MSCluster", "MSCluster_Cluster") when Cluster is not null => [new { Name = Cluster }],
            _ => null,
        };
}
