using IOFlow.Policies.Language;

namespace IOFlow.Policies.Import;

/// <summary>A selector for each disk that has a policy or limits, which fits that disk alone; and the VMs that they name.</summary>
internal sealed class DiskSelectors
{
    private static readonly StringComparer AnyCase = StringComparer.OrdinalIgnoreCase;

    private readonly Exports _exports;
    private readonly ImportProblems _problems;

    public DiskSelectors(Exports exports, ImportProblems problems)
    {
        (_exports, _problems) = (exports, problems);
        foreach (WindowsDisk disk in exports.Disks.Where(disk => disk.HasQos && !disk.IsFile))
        {
            problems.Warn(disk.Origin, $"{disk} is not a virtual disk file, and is left out");
        }

        // An export with no VMId can stand beside one that has it.
        Dictionary<string, Guid?> ids = exports
            .Disks.Where(disk => disk.VmId is not null)
            .DistinctBy(disk => disk.VmId)
            .GroupBy(disk => disk.VmName, AnyCase)
            .Where(named => named.Count() == 1)
            .ToDictionary(named => named.Key, named => named.Single().VmId, AnyCase);
        WindowsDisk[][] vms =
        [
            .. exports
                .Disks.Where(disk => disk.IsFile)
                .Select(disk => disk with { VmId = disk.VmId ?? ids.GetValueOrDefault(disk.VmName) })
                .GroupBy(disk => disk.VmId?.ToString() ?? disk.VmName, AnyCase)
                .Where(vm => vm.Any(disk => disk.HasQos))
                .Select(vm => vm.ToArray()),
        ];
        UniqueNames names = new(vms.Select(vm => vm[0].VmName));
        foreach (WindowsDisk[] disks in vms)
        {
            string vm = Declare(disks[0], names);
            foreach (IGrouping<string, WindowsDisk> namesakes in disks.GroupBy(disk => disk.Names[^1], AnyCase))
            {
                Select(vm, Distinct(namesakes));
            }
        }
    }

    public List<Vm> Vms { get; } = [];

    public List<(WindowsDisk Disk, Selector Selector)> All { get; } = [];

    private static bool SameQos(WindowsDisk a, WindowsDisk b) => (a.Policy, a.Limits) == (b.Policy, b.Limits);

    private string Declare(WindowsDisk disk, UniqueNames names)
    {
        // These would read as wildcards and ranges.
        string name = names.Take(disk.VmName.Replace('*', '_').Replace('?', '_').Replace("..", "__"), disk.VmId);
        if (disk.VmId is not null)
        {
            Vms.Add(new Vm(name, null, disk.VmId));
        }

        if (name != disk.VmName && disk.VmId is null)
        {
            _problems.Error(disk.Origin, $"the name '{disk.VmName}' cannot stand for one VM; export its VMId too");
        }
        else if (name != disk.VmName && disk.VmName != "")
        {
            _problems.Warn(disk.Origin, $"the VM '{disk.VmName}' ({disk.VmId}) is named '{name}' here");
        }

        return name;
    }

    /// <summary>Exports can overlap, and a replica has its VM's id and disks on another host.</summary>
    private List<WindowsDisk> Distinct(IEnumerable<WindowsDisk> namesakes)
    {
        List<WindowsDisk> disks = [];
        foreach (
            IGrouping<string, WindowsDisk> same in namesakes.GroupBy(
                disk => NamePattern.NormalizePath(disk.Folder),
                AnyCase
            )
        )
        {
            disks.Add(same.First());
            foreach (WindowsDisk other in same.Where(other => !SameQos(other, same.First())))
            {
                _problems.Error(other.Origin, $"{other} has other settings at {same.First().Origin}; leave one out");
            }
        }

        bool areReplicas =
            disks.TrueForAll(disk => SameQos(disk, disks[0]))
            && disks.DistinctBy(disk => disk.Host, AnyCase).Count() == disks.Count;
        return areReplicas ? [disks[0]] : disks;
    }

    private void Select(string vm, List<WindowsDisk> namesakes)
    {
        bool byFolder = namesakes.Skip(1).Any(disk => !SameQos(disk, namesakes[0]) || disk.Limits != default);
        HashSet<Guid?> policies = [];
        foreach (WindowsDisk disk in namesakes.Where(disk => disk.HasQos))
        {
            Selector selector = new([vm], disk.Names, [], [], Operations.Default);
            All.Add((disk, byFolder ? disk.InItsFolder(selector) : selector));
            if (byFolder)
            {
                _problems.Warn(
                    disk.Origin,
                    $"{disk} has the name of another of its disks, so it is matched by its folder, and must be matched anew if it moves"
                );
            }

            if (!policies.Add(disk.Policy) && _exports.Find(disk.Policy) is { IsDedicated: true })
            {
                _problems.Warn(
                    disk.Origin,
                    $"{disk} has the name and the Dedicated policy of another of its disks, so the two get one budget; rename one"
                );
            }

            if (disk.Name.Contains('?'))
            {
                _problems.Warn(
                    disk.Origin,
                    $"the export lost characters of {disk}, and each ? now fits any one; export with -Encoding UTF8"
                );
            }
        }
    }
}
