using System.Text.Json.Nodes;

namespace IOFlow.Policies.Language;

/// <summary>What applying a file makes of the running policy set.</summary>
/// <param name="Changes">One line each, starting with +, - or ~.</param>
public sealed record Revision(PolicySet Policies, IReadOnlyList<string> Changes, IReadOnlyList<Problem> Warnings)
{
    /// <summary>The set, less policies that the running one has word for word. If this can be stored, so can the whole.</summary>
    public required PolicySet News { get; init; }

    /// <summary>A policy keeps its id while its name stays. A temporary cap stays unless the file restates its match.</summary>
    public static Revision Of(PolicySet running, PolicySet file, DateTimeOffset now, Func<Guid> newId)
    {
        HashSet<Guid?> stated = [.. file.Policies.Select(policy => policy.Id)];
        Dictionary<string, Guid?> ids = running
            .Policies.Where(policy => !stated.Contains(policy.Id))
            .ToDictionary(policy => policy.Name, policy => policy.Id, StringComparer.OrdinalIgnoreCase);
        HashSet<string> restated = [.. file.Caps.Select(cap => CanonicalForm.KeyOf(cap.Match))];
        Cap[] kept =
        [
            .. running.Caps.Where(cap => cap.Expires > now && !restated.Contains(CanonicalForm.KeyOf(cap.Match))),
        ];
        PolicySet next = file with
        {
            Policies =
            [
                .. file.Policies.Select(policy =>
                    policy with
                    {
                        Id = policy.Id ?? ids.GetValueOrDefault(policy.Name) ?? newId(),
                    }
                ),
            ],
            Caps = [.. file.Caps, .. kept],
        };
        Problem[] warnings =
        [
            .. file
                .Caps.Where(cap => cap.Expires <= now)
                .Select(cap => new Problem(cap.Position, "this cap has expired, and limits nothing", true)),
            .. kept.Select(cap => new Problem(
                default,
                $"the temporary cap {Line(cap)} is kept; to end it now, list its match with a past 'expires'",
                true
            )),
        ];
        Dictionary<string, Policy> old = running.Policies.ToDictionary(policy => policy.Name);
        Policy[] fresh = [.. next.Policies.Where(policy => !IsRestated(old.GetValueOrDefault(policy.Name), policy))];
        return new Revision(next, [.. Compare(running, next, now)], warnings)
        {
            // Caps that are kept can take the whole past a limit.
            News = kept.Length > 0 ? next : next with { Policies = fresh },
        };
    }

    // Records compare their lists by reference. A list that this does not know only makes it answer no.
    private static bool IsRestated(Policy? was, Policy policy) =>
        was is not null
        && was with { Match = policy.Match, Route = policy.Route, Position = policy.Position } == policy
        && was.Route.SequenceEqual(policy.Route)
        && was.Match.Count == policy.Match.Count
        && was.Match.Zip(policy.Match, IsRestated).All(same => same);

    private static bool IsRestated(Selector was, Selector now) =>
        was with
        {
            Vms = now.Vms,
            Disks = now.Disks,
            Files = now.Files,
            Shares = now.Shares,
            Users = now.Users,
            Hosts = now.Hosts,
        } == now
        && was.Vms.SequenceEqual(now.Vms)
        && was.Disks.SequenceEqual(now.Disks)
        && was.Files.SequenceEqual(now.Files)
        && was.Shares.SequenceEqual(now.Shares)
        && was.Users.SequenceEqual(now.Users)
        && was.Hosts.SequenceEqual(now.Hosts);

    private static string Line(Cap cap) => PolicyDocument.ToLine(PolicyDocument.Describe(cap));

    private static IEnumerable<string> Compare(PolicySet before, PolicySet after, DateTimeOffset now)
    {
        IEnumerable<string> changes =
        [
            .. ChangedKeys(PolicyDocument.DescribeSettings(before), PolicyDocument.DescribeSettings(after))
                .Select(change => $"~ {change}"),
            .. Compare(
                "share",
                before.Shares,
                after.Shares,
                share => share.Name,
                PolicyDocument.Describe,
                CanonicalForm.Of
            ),
            .. Compare("VM", before.Vms, after.Vms, vm => vm.Name, PolicyDocument.Describe, vm => vm),
            .. Compare(
                "policy",
                before.Policies,
                after.Policies,
                policy => policy.Name,
                PolicyDocument.Describe,
                CanonicalForm.Of
            ),
            .. CapsOnlyIn(before, after, now).Select(cap => $"- cap {Line(cap)}"),
            .. CapsOnlyIn(after, before, now).Select(cap => $"+ cap {Line(cap)}"),
        ];
        string[] old = [.. before.Policies.Select(policy => policy.Name)];
        string[] current = [.. after.Policies.Select(policy => policy.Name)];
        StringComparer names = StringComparer.OrdinalIgnoreCase;
        return old.Intersect(current, names).SequenceEqual(current.Intersect(old, names), names)
            ? changes
            : changes.Append("~ the order of policies");
    }

    private static IEnumerable<Cap> CapsOnlyIn(PolicySet one, PolicySet other, DateTimeOffset now)
    {
        static (string, Rates, DateTimeOffset?) Key(Cap cap) => (CanonicalForm.KeyOf(cap.Match), cap.Max, cap.Expires);
        return one.Caps.Where(cap => !(cap.Expires <= now)).ExceptBy(other.Caps.Select(Key), Key);
    }

    private static IEnumerable<string> Compare<T>(
        string kind,
        IReadOnlyList<T> before,
        IReadOnlyList<T> after,
        Func<T, string> name,
        Func<T, JsonObject> describe,
        Func<T, T> canonical
    )
    {
        Dictionary<string, T> old = before.ToDictionary(name, StringComparer.OrdinalIgnoreCase);
        foreach (T item in after)
        {
            if (!old.Remove(name(item), out T? was))
            {
                JsonObject added = describe(item);
                added.Remove("name");
                added.Remove(item is Policy ? "id" : "");
                yield return $"+ {kind} {name(item)} {PolicyDocument.ToLine(added)}";
            }
            else if (
                !(item is Policy policy ? IsRestated(was as Policy, policy) : was!.Equals(item))
                && !JsonNode.DeepEquals(describe(canonical(was)), describe(canonical(item)))
            )
            {
                yield return $"~ {kind} {name(item)}: {string.Join("; ", ChangedKeys(describe(was), describe(item)))}";
            }
        }

        foreach (T removed in old.Values)
        {
            yield return $"- {kind} {name(removed)}";
        }
    }

    private static IEnumerable<string> ChangedKeys(JsonObject before, JsonObject after) =>
        before
            .Concat(after)
            .Select(entry => entry.Key)
            .Distinct()
            .Where(key => !JsonNode.DeepEquals(before[key], after[key]))
            .Select(key => $"{key} {PolicyDocument.ToLine(before[key])} -> {PolicyDocument.ToLine(after[key])}");
}
