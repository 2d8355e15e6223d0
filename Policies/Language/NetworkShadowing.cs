namespace IOFlow.Policies.Language;

/// <summary>Finds policies for packets of which each alternative lies within a single earlier one.</summary>
internal static class NetworkShadowing
{
    private const double MostComparisons = 2e7;

    public static void Check(PolicySet set, ProblemList problems)
    {
        List<(Policy Policy, Selector Selector)> earlier = [];
        (double entries, double comparisons) = (0, 0);
        foreach (Policy policy in set.Policies.Where(policy => policy.IsNetwork))
        {
            double own = policy.Match.Sum(selector =>
                selector.Vms.Count + selector.Hosts.Count + (selector.Network?.RuleCount ?? 0)
            );
            if ((comparisons += own * entries) > MostComparisons)
            {
                problems.Warn(
                    policy.Position,
                    "the search for shadowed policies for packets is past the limit of its work, and stops here"
                );
                return;
            }

            Policy?[] takers =
            [
                .. policy.Match.Select(selector =>
                    earlier.Find(other => Covers(other.Policy, other.Selector, policy, selector)).Policy
                ),
            ];
            if (takers.All(taker => taker is not null))
            {
                problems.Error(
                    policy.Position,
                    $"'{policy.Name}' can never match: its packets go to '{takers[0]!.Name}' (line {takers[0]!.Position.Line}); the first policy that fits wins, so move it up"
                );
            }

            earlier.AddRange(policy.Match.Select(selector => (policy, selector)));
            entries += own;
        }
    }

    private static bool Covers(Policy first, Selector wide, Policy second, Selector narrow)
    {
        static bool Names(IReadOnlyList<string> outer, IReadOnlyList<string> inner) =>
            outer.Count == 0
            || (inner.Count > 0 && inner.All(name => outer.Any(pattern => NamePattern.Covers(pattern, name))));
        return wide.NetworkDevice(first.Per) == narrow.NetworkDevice(second.Per)
            && Names(wide.Vms, narrow.Vms)
            && Names(wide.Hosts, narrow.Hosts)
            && (wide.Network, narrow.Network) is ({ } outer, { } inner)
            && outer.Covers(inner);
    }
}
