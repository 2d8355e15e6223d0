using IOFlow.Policies.Language;

namespace IOFlow.Policies.Import;

/// <summary>The policy set that does what the Windows policies and the disks' own limits did.</summary>
internal sealed class Translation
{
    private readonly Exports _exports;
    private readonly ImportProblems _problems;
    private readonly List<Policy> _policies = [];
    private readonly List<Cap> _caps = [];
    private readonly UniqueNames _names;

    public Translation(Exports exports, ImportProblems problems)
    {
        (_exports, _problems) = (exports, problems);
        _names = new UniqueNames(exports.Policies.Select(policy => policy.Name));
        DiskSelectors disks = new(exports, problems);
        AddPolicies(disks.All.ToLookup(each => each.Disk.Policy, each => each.Selector));
        disks.All.ForEach(each => AddDisk(each.Disk, each.Selector));
        if (exports.Disks.Count == 0)
        {
            problems.Warn(
                Origin.All,
                "no disks were given, so the policies govern no IO; add an export of Get-VMHardDiskDrive"
            );
        }

        Set = PolicySet.Empty with { Vms = disks.Vms, Policies = _policies, Caps = _caps };
    }

    public PolicySet Set { get; }

    /// <summary>By each policy's name in the set.</summary>
    public Dictionary<string, Origin> Origins { get; } = [];

    /// <summary>One alternative for each VM, but for the disks that need their folder.</summary>
    private static List<Selector> Merge(IEnumerable<Selector> disks) =>
        [
            .. disks
                .GroupBy(disk => (disk.Vms[0], disk.Shares.SingleOrDefault(), disk.Files.SingleOrDefault()))
                .Select(alike =>
                    alike.First() with
                    {
                        Disks = [.. alike.SelectMany(disk => disk.Disks).Distinct(StringComparer.OrdinalIgnoreCase)],
                    }
                ),
        ];

    private static Policy Make(string name, Guid? id, List<Selector> match, WindowsLimits limits) =>
        new(name, id, match, limits.Floor, limits.Ceiling, Policy.DefaultWeight, Policy.NormalPriority, default);

    private void AddPolicies(ILookup<Guid?, Selector> disks)
    {
        Dictionary<Guid, string> names = _exports.Policies.ToDictionary(
            policy => policy.Id,
            policy => _names.Take(policy.Name, policy.Id)
        );
        HashSet<Guid?> parents = [.. _exports.Policies.Select(policy => policy.Parent)];
        foreach (WindowsPolicy policy in _exports.Policies)
        {
            (string name, WindowsPolicy? parent) = (names[policy.Id], _exports.Find(policy.Parent));
            Origins[name] = policy.Origin;
            _policies.Add(
                Make(name, policy.Id, Merge(disks[policy.Id]), policy.Limits) with
                {
                    Parent = parent is null ? null : names[parent.Id],
                    Per = policy.IsDedicated ? Per.Disk : Per.Policy,
                }
            );
            if (name != policy.Name)
            {
                _problems.Warn(policy.Origin, $"the policy '{policy.Name}' ({policy.Id}) is named '{name}' here");
            }

            if (parent is { IsDedicated: true })
            {
                _problems.Error(
                    policy.Origin,
                    $"the parent of '{name}' is Dedicated, and only an Aggregated policy can have children"
                );
            }
            else if (parent is null && policy.Parent is not null)
            {
                _problems.Warn(
                    policy.Origin,
                    $"'{name}' is an orphan: its parent {policy.Parent} is in no export, so it has none"
                );
            }

            if (_exports.Disks.Count > 0 && !disks.Contains(policy.Id) && !parents.Contains(policy.Id))
            {
                _problems.Warn(policy.Origin, $"no disk has the policy '{name}', so it governs no IO");
            }
        }
    }

    private void AddDisk(WindowsDisk disk, Selector selector)
    {
        WindowsPolicy? policy = _exports.Find(disk.Policy);
        if (policy is null && disk.Policy is not null)
        {
            _problems.Warn(
                disk.Origin,
                $"{disk} is an orphan: its policy {disk.Policy} is in no export, so it has {(disk.Limits == default ? "none" : "only its own limits")}"
            );
        }

        if (disk.Limits == default)
        {
            return;
        }

        if (policy is null)
        {
            string name = _names.Take($"{selector.Vms[0]} {disk.Name}", null);
            Origins[name] = disk.Origin;
            _policies.Add(Make(name, null, [selector], disk.Limits));
            return;
        }

        // A request has one policy, but any number of caps.
        _caps.AddRange(disk.Limits.Ceiling.IsZero ? [] : [new Cap([selector], disk.Limits.Ceiling, null, default)]);
        _problems.Warn(
            disk.Origin,
            $"{disk} has both the policy '{policy.Name}' and limits of its own: any maximum becomes a cap, and any minimum is left out"
        );
    }
}
