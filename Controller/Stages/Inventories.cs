using IOFlow.Policies.Language;
using IOFlow.Protocol.Control;

namespace IOFlow.Controller.Stages;

/// <summary>The hosts' inventories put together, at one moment. It does not change, so it may leave the fleet's lock.</summary>
internal sealed class Inventories
{
    public Inventories(IEnumerable<Stage> stages)
    {
        Host[] hosts =
        [
            .. stages
                .GroupBy(stage => stage.Registration.Host)
                .Select(host => new Host(
                    host.Key,
                    host.Select(stage => stage.Registration.Inventory).OfType<Inventory>().FirstOrDefault(),
                    host.Any(stage => stage.IsConnected),
                    host.Any(stage => stage.Registration.Role == Role.Client)
                ))
                .OrderBy(host => host.Name, StringComparer.Ordinal),
        ];

        // A replica, or a VM that is migrating, has one id on two hosts. A lost host may be wrong about what it runs.
        Placed[] placed =
        [
            .. from host in hosts
            from vm in host.Inventory?.Vms ?? []
            where Guid.TryParse(vm.Id, out _)
            orderby vm.Running descending, host.IsConnected descending
            select new Placed(Guid.Parse(vm.Id), vm, host.Name),
        ];
        Addresses = hosts.ToDictionary(host => host.Name, host => host.Inventory?.Addresses.ToArray() ?? []);
        Vms = placed.DistinctBy(each => each.Id).ToDictionary(each => each.Id, each => each.Vm.Name);
        Identities = Vms.Keys.ToDictionary(id => id, Identity.OfVm);
        Homes = placed.DistinctBy(each => each.Id).ToDictionary(each => each.Id, each => each.Host);
        Disks =
        [
            .. from each in placed.DistinctBy(each => each.Id)
            from location in each.Vm.Locations
            select (each.Id, each.Host, location),
        ];
        DiskSizes =
        [
            .. from each in placed.DistinctBy(each => each.Id)
            from disk in each.Vm.DiskBytes
            group disk.Value by (each.Id, Name: DiskName.Of(disk.Key)) into alike
            select (Identity.OfVm(alike.Key.Id), alike.Key.Name, alike.Aggregate((a, b) => a + b)),
        ];
        Peers = new Peers
        {
            Hosts =
            {
                from host in hosts
                where host.Inventory is not null
                select new EnrolledHost
                {
                    Name = host.Name,
                    AccountSid = host.Inventory!.AccountSid,
                    Addresses = { host.Inventory.Addresses },
                    HasClientStage = host.HasClientStage,
                },
            },
            Disks = { MapDisks(placed) },
        };
    }

    public IReadOnlyDictionary<string, string[]> Addresses { get; }

    public IReadOnlyDictionary<Guid, string> Vms { get; }

    public IReadOnlyDictionary<Guid, string> Identities { get; }

    /// <summary>Each VM's host.</summary>
    public IReadOnlyDictionary<Guid, string> Homes { get; }

    public IReadOnlyList<(Guid Vm, string Host, string Location)> Disks { get; }

    /// <summary>By the name of the base disk, as stages have it.</summary>
    public IReadOnlyList<(string Identity, string Name, ulong Bytes)> DiskSizes { get; }

    public Peers Peers { get; }

    /// <summary>A file that several VMs use is none's.</summary>
    private static IEnumerable<VmDisk> MapDisks(Placed[] placed) =>
        placed
            .SelectMany(each =>
                each.Vm.Disks.Select(UncPath.Parse)
                    .OfType<UncPath>()
                    .Select(path => (Path: $"{path.Canonical}", each.Id, each.Host))
            )
            .GroupBy(disk => disk.Path, StringComparer.OrdinalIgnoreCase)
            .Where(file => file.All(disk => disk.Id == file.First().Id))
            .Select(file => new VmDisk
            {
                Path = file.Key,
                VmSid = Identity.OfVm(file.First().Id),
                Host = file.First().Host,
            })
            .OrderBy(disk => disk.Path, StringComparer.Ordinal);

    private sealed record Host(string Name, Inventory? Inventory, bool IsConnected, bool HasClientStage);

    private sealed record Placed(Guid Id, HostedVm Vm, string Host);
}
