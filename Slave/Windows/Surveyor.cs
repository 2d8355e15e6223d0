using System.Net;
using Google.Protobuf.Collections;
using IOFlow.Policies.Language;
using IOFlow.Protocol.Control;
using Microsoft.Extensions.Logging;

namespace IOFlow.Slave.Windows;

/// <summary>Makes the next survey of a machine from the last. A part that cannot be read stays as it was.</summary>
internal sealed class Surveyor(IMachine machine, SlaveOptions options, ILogger log)
{
    /// <summary>A disk is seldom resized, and must be opened to find out.</summary>
    private const int SurveysBetweenSizes = 60;

    private readonly HashSet<string> _failing = [];
    private readonly Dictionary<string, string> _ntPaths = [];
    private readonly Dictionary<string, ulong?> _sizes = [];
    private bool _accountKnown;
    private int _surveys;

    /// <param name="full">Otherwise only the list of VMs is read, unless that has changed.</param>
    public Survey Next(Survey last, bool full)
    {
        Survey next = last.Clone();
        bool vmsChanged = false;
        Try("the VMs", () => vmsChanged = ReadVms(next, full));
        if (!full && !vmsChanged)
        {
            return last;
        }

        IEnumerable<string> disks = next.Inventory.Vms.SelectMany(vm => vm.Disks);
        Try("the SMB shares", () => Set(next.Shares, LocalStorage.ReadShares(machine, options.Host)));
        Try("the volumes", () => Set(next.Volumes, LocalStorage.ReadVolumes(machine, options.Host, disks)));
        Try("the IP addresses", () => Set(next.Inventory.Addresses, ReadAddresses()));
        return WithNtPaths(next);
    }

    /// <summary>Volumes' numbers can change with each boot, and as disks come and go; so saved paths are not trusted.</summary>
    public Survey WithNtPaths(Survey last)
    {
        Survey next = last.Clone();
        Try("the NT paths", () => ReadNtPaths(next));
        Try("where the VMs' disks are", () => LocateDisks(next));
        return next;
    }

    /// <summary>Apart from the rest, since it may wait for a domain controller.</summary>
    public Survey WithAccount(Survey last)
    {
        Survey next = last.Clone();
        if (!_accountKnown)
        {
            Try("this host's account", () => (next.Inventory.AccountSid, _accountKnown) = (ReadAccountSid(), true));
        }

        return next;
    }

    /// <summary>Apart from the rest, since it may wait for a file server.</summary>
    public Survey WithSizes(Survey last)
    {
        Survey next = last.Clone();
        if (_surveys++ % SurveysBetweenSizes == 0)
        {
            _sizes.Clear();
        }

        Try("the disks' sizes", () =>
        {
            foreach ((HostedVm vm, string disk) in next.Inventory.Vms.SelectMany(vm => vm.Disks, ValueTuple.Create))
            {
                if (
                    (_sizes.TryGetValue(disk, out ulong? known) ? known : _sizes[disk] = machine.VirtualBytes(disk)) is
                    { } bytes
                )
                {
                    vm.DiskBytes[disk] = bytes;
                }
            }
        });
        return next;
    }

    private static void Set<T>(RepeatedField<T> field, IEnumerable<T> items)
    {
        T[] all = [.. items];
        field.Clear();
        field.Add(all);
    }

    /// <summary>Returns whether a VM came, went, started, stopped or was renamed.</summary>
    private bool ReadVms(Survey survey, bool full)
    {
        static (string, string, bool) State(HostedVm vm) => (vm.Id, vm.Name, vm.Running);
        List<HostedVm>? found = HyperV.ReadVms(machine);
        List<HostedVm> vms = found ?? [];
        bool changed = !vms.Select(State).SequenceEqual(survey.Inventory.Vms.Select(State));
        if (changed || full)
        {
            ILookup<string?, string>? disks = vms.Count > 0 ? HyperV.ReadDisks(machine) : null;
            vms.ForEach(vm => vm.Disks.Add(disks![vm.Id]));
            foreach (
                (HostedVm vm, HostedVm was) in vms.Join(
                    survey.Inventory.Vms,
                    vm => vm.Id,
                    vm => vm.Id,
                    ValueTuple.Create
                )
            )
            {
                vm.DiskBytes.Add(was.DiskBytes.IntersectBy(vm.Disks, size => size.Key).ToDictionary());
            }

            Set(survey.Inventory.Vms, vms);
            survey.HasHyperV = found is not null;
        }

        return changed;
    }

    private IEnumerable<string> ReadAddresses() =>
        machine
            .Addresses()
            .Where(address => !IPAddress.IsLoopback(address))
            .Select(address => $"{address}".Split('%')[0])
            .Distinct()
            .Order(StringComparer.Ordinal);

    private static void LocateDisks(Survey survey)
    {
        string? LocationOf(string disk) =>
            UncPath.Parse(disk)?.Name
            ?? survey
                .Shares.Concat(survey.Volumes)
                .Select(folder => (folder.Name, Root: survey.NtPaths.GetValueOrDefault(folder.Path)))
                .Where(place =>
                    place.Root is not null
                    && survey
                        .NtPaths.GetValueOrDefault(disk, "")
                        .StartsWith($"{place.Root}/", StringComparison.OrdinalIgnoreCase)
                )
                .OrderByDescending(place => place.Root!.Length)
                .FirstOrDefault()
                .Name;

        foreach (HostedVm vm in survey.Inventory.Vms)
        {
            Set(vm.Locations, vm.Disks.Select(LocationOf).OfType<string>().Distinct());
        }

        if (
            survey
                .Inventory.Vms.Where(vm => vm.Running)
                .SelectMany(vm => vm.Disks)
                .FirstOrDefault(disk => LocationOf(disk) is null) is
            { } lost
        )
        {
            throw new IOException($"{lost} is on no volume that can be governed");
        }
    }

    // A folder that cannot be opened just now, as on a paused CSV, keeps the path that it had.
    private void ReadNtPaths(Survey survey)
    {
        string? Resolve(string folder) =>
            machine.NtPath(folder) is { } path
                ? _ntPaths[folder] = path.Replace('\\', '/').TrimEnd('/')
                : _ntPaths.GetValueOrDefault(folder);

        // A disk goes by its folder, since the file itself is not there yet while it migrates.
        IEnumerable<(string Dos, string? Nt)> disks =
            from disk in survey.Inventory.Vms.SelectMany(vm => vm.Disks)
            where UncPath.Parse(disk) is null
            group disk by disk[..(disk.LastIndexOf('\\') + 1)] into folder
            let root = Resolve(folder.Key)
            from disk in folder
            select (disk, root is null ? null : $"{root}/{disk[folder.Key.Length..]}");
        Dictionary<string, string> paths = survey
            .Shares.Concat(survey.Volumes)
            .Select(folder => (Dos: folder.Path, Nt: Resolve(folder.Path)))
            .Concat(disks)
            .Where(path => path.Nt is not null)
            .DistinctBy(path => path.Dos)
            .ToDictionary(path => path.Dos, path => path.Nt!);
        survey.NtPaths.Clear();
        survey.NtPaths.Add(paths);
        if (
            survey.Shares.Concat(survey.Volumes).FirstOrDefault(folder => !paths.ContainsKey(folder.Path)) is
            { } missing
        )
        {
            throw new IOException($"{missing.Path} cannot be opened, so {missing.Name} is not governed");
        }
    }

    private string ReadAccountSid()
    {
        string? account = options.Account
            ?? (
                machine.Query(LocalStorage.SystemNamespace, "Win32_ComputerSystem", "Name", "Domain", "PartOfDomain")
                    is [{ } system]
                && system.Flag("PartOfDomain")
                    ? $@"{system.Text("Domain")}\{system.Text("Name")}$"
                    : null
            );
        return account is null ? ""
            : Identity.IsSid(account) ? account.ToUpperInvariant()
            : machine.AccountSid(account) ?? throw new IOException($"no account {account} was found");
    }

    // WMI fails with many types of exception, and none is a reason to stop governing IO.
    private void Try(string part, Action read)
    {
        try
        {
            read();
            if (_failing.Remove(part))
            {
                log.LogInformation(SlaveEvents.SurveyRecovered, "Can read {Part} again", part);
            }
        }
        catch (Exception error) when (error is not OutOfMemoryException)
        {
            if (_failing.Add(part))
            {
                log.LogWarning(
                    SlaveEvents.SurveyFailed,
                    "Cannot read {Part}, so what was last known stays: {Error}",
                    part,
                    error.GetBaseException().Message
                );
            }
        }
    }
}
