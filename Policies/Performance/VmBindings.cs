using IOFlow.Policies.Language;

namespace IOFlow.Policies.Performance;

/// <summary>What applying a file makes of the bindings.</summary>
/// <param name="Changes">A line for each name that now stands for another VM.</param>
public sealed record Rebinding(VmBindings Bindings, IReadOnlyList<string> Changes, IReadOnlyList<Problem> Problems)
{
    public bool IsRefused => Problems.Any(problem => !problem.IsWarning);
}

/// <summary>
/// The Hyper-V VM that each exact name in a policy set stands for. A policy follows a VM by its id, so that nobody
/// leaves a ceiling, or takes a floor, by renaming a VM.
/// </summary>
public sealed class VmBindings(IEnumerable<(string Name, Guid Id)> bound)
{
    public static VmBindings None { get; } = new([]);

    public IReadOnlyDictionary<string, Guid> Ids { get; } = bound.ToDictionary(StringComparer.OrdinalIgnoreCase);

    /// <summary>Binds the names that are free, or whose VM is gone. Returns this object if nothing changes.</summary>
    /// <param name="vms">The VMs that there are, with their present names.</param>
    public VmBindings Follow(PolicySet set, IReadOnlyDictionary<Guid, string> vms) =>
        Bind(set, vms, applying: false).Bindings;

    /// <summary>The VMs that have a name which stands for another of them.</summary>
    public IEnumerable<(Guid Id, string Name)> Namesakes(IReadOnlyDictionary<Guid, string> vms) =>
        from vm in vms
        where Ids.TryGetValue(vm.Value, out Guid bound) && bound != vm.Key && vms.ContainsKey(bound)
        select (vm.Key, vm.Value);

    /// <summary>The author of a file means the VMs that have its names now, so this also takes a name from a renamed VM.</summary>
    public Rebinding Apply(PolicySet set, IReadOnlyDictionary<Guid, string> vms) => Bind(set, vms, applying: true);

    private Rebinding Bind(PolicySet set, IReadOnlyDictionary<Guid, string> vms, bool applying)
    {
        if (
            Ids.Count == 0
            && (vms.Count == 0 || set.Selectors.All(each => each.Selector.Vms.All(NamePattern.HasWildcard)))
        )
        {
            return new Rebinding(this, [], []);
        }

        HashSet<Guid?> declaredIds = [.. set.Vms.Select(vm => vm.Id).Where(id => id is not null)];
        HashSet<string> done = new(
            set.Vms.Where(vm => vm.Id is not null || vm.Uid is not null).Select(vm => vm.Name),
            StringComparer.OrdinalIgnoreCase
        );
        ILookup<string, Guid> byName = vms.Where(vm => !declaredIds.Contains(vm.Key))
            .ToLookup(vm => vm.Value, vm => vm.Key, StringComparer.OrdinalIgnoreCase);
        (List<(string Name, Guid Id)> next, List<string> changes, List<Problem> problems) = ([], [], []);
        foreach ((Position position, Selector selector) in set.Selectors)
        {
            foreach (string name in selector.VmPatterns.Where(name => !NamePattern.HasWildcard(name) && done.Add(name)))
            {
                Guid[] holders = [.. byName[name].Order()];
                Guid? was = Ids.TryGetValue(name, out Guid id) && !declaredIds.Contains(id) ? id : null;
                string? present = was is null ? null : vms.GetValueOrDefault(id);
                Guid? now = holders is [Guid only] && (applying || present is null) ? only : was;
                if (holders.Length > 1 && present is null)
                {
                    problems.Add(
                        new Problem(
                            position,
                            $"'{name}' is the name of several VMs ({string.Join(", ", holders)}); declare the one that you mean under 'vms', with its id"
                        )
                    );
                }
                else if (was is not null && now != was)
                {
                    changes.Add($"~ VM {name}: id {was} -> {now}");
                    problems.Add(
                        new Problem(
                            position,
                            $"'{name}' now stands for the VM {now}, and no longer for {was}{(present is null ? "" : $", which was renamed '{present}'")}",
                            IsWarning: true
                        )
                    );
                }
                else if (present is not null && !holders.Contains(id))
                {
                    problems.Add(
                        new Problem(
                            position,
                            $"'{name}' still stands for the VM {was}, which was renamed '{present}'",
                            IsWarning: true
                        )
                    );
                }
                else if (holders.Length > 1)
                {
                    problems.Add(
                        new Problem(
                            position,
                            $"'{name}' is the name of several VMs ({string.Join(", ", holders)}), and stands for {was}",
                            IsWarning: true
                        )
                    );
                }

                if (now is { } chosen)
                {
                    next.Add((name, chosen));
                }
            }
        }

        bool same = next.Count == Ids.Count && next.All(binding => Ids.GetValueOrDefault(binding.Name) == binding.Id);
        return new Rebinding(same ? this : new VmBindings(next), changes, problems);
    }
}
