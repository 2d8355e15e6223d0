using System.Text.Json.Nodes;

namespace IOFlow.Policies.Language;

/// <summary>A new <c>max</c> for one policy.</summary>
/// <param name="Set">With the change.</param>
public sealed record CeilingChange(PolicySet Set, Policy Before, Policy After)
{
    /// <summary>Whether it moves only the rates of the policy's own buckets, so that nothing else need be checked or planned.</summary>
    public bool IsPlain =>
        Before is { Parent: null, Gears: null, Burst: null, IsNetwork: false }
        && (Before.Max, After.Max) is ({ IsZero: false, DeviceNanoseconds: 0 }, { IsZero: false, DeviceNanoseconds: 0 })
        && !Set.Policies.Any(other => Before.Name.Equals(other.Parent, StringComparison.OrdinalIgnoreCase));

    /// <summary>A policy file with this policy alone, for <see cref="Replay"/>.</summary>
    public string Document => PolicyDocument.ToCompactJson(Alone(After));

    public IReadOnlyList<string> Lines => Revision.Of(Alone(Before), Alone(After), default, Guid.NewGuid).Changes;

    /// <summary>Null, with the problems, if a policy file could not say this.</summary>
    /// <param name="max">Rates, as in a policy file.</param>
    public static (CeilingChange? Change, IEnumerable<Problem> Errors) Of(
        PolicySet set,
        Policy policy,
        IEnumerable<string> max
    )
    {
        JsonObject entry = PolicyDocument.Describe(policy with { Parent = null });
        entry["max"] = new JsonArray([.. max.Select(rate => (JsonNode?)rate)]);
        JsonObject file = PolicyDocument.DescribeSettings(set);
        file["policies"] = new JsonArray(entry);
        PolicyFile read = PolicyFile.Read(PolicyDocument.ToKey(file));
        if (read.Policies is null)
        {
            return (
                null,
                read.Problems.Where(problem => !problem.IsWarning)
                    .Select(problem => problem with { Position = default })
            );
        }

        Policy after = policy with { Max = read.Policies.Policies[0].Max };
        return (
            new(
                set with
                {
                    Policies = [.. set.Policies.Select(each => ReferenceEquals(each, policy) ? after : each)],
                },
                policy,
                after
            ),
            []
        );
    }

    /// <param name="changes">What each <see cref="Document"/> reads as, in order.</param>
    public static PolicySet Replay(PolicySet set, IEnumerable<PolicySet> changes)
    {
        ILookup<Guid?, Policy> changed = changes.SelectMany(change => change.Policies).ToLookup(policy => policy.Id);
        return changed.Count == 0
            ? set
            : set with
            {
                Policies =
                [
                    .. set.Policies.Select(policy =>
                        changed[policy.Id].LastOrDefault() is { } last ? policy with { Max = last.Max } : policy
                    ),
                ],
            };
    }

    /// <summary>The same part of the new ceiling as these rates are of the old one.</summary>
    public Rates Scale(Rates part)
    {
        Currency known = Before.Max.NonZero().First().Currency;
        double FractionIn(Currency currency) => part[currency] / Before.Max[currency];
        return Rates.From(currency => After.Max[currency] * FractionIn(Before.Max[currency] > 0 ? currency : known));
    }

    private PolicySet Alone(Policy policy) => Set with { Shares = [], Vms = [], Caps = [], Policies = [policy] };
}
