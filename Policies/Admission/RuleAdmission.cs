using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;

namespace IOFlow.Policies.Admission;

/// <summary>A stage gets a rule for each VM that a wildcard fits, so a short file can ask for more than it can hold.</summary>
internal static class RuleAdmission
{
    public static bool Check(PolicySet set, ProblemList problems)
    {
        VmDirectory declared = new(set, new Census());
        HashSet<Position> copied =
        [
            .. set.Policies.Where(policy => policy.Per != Per.Policy).Select(policy => policy.Position),
        ];
        double rules = 0;
        foreach ((Position position, Selector selector) in set.Selectors)
        {
            rules +=
                Math.Max(
                    Math.Max(1, selector.Users.Count),
                    selector.NamesNobody && copied.Contains(position)
                        ? set.Vms.Count + 1
                        : selector.VmPatterns.Sum(pattern => (double)declared.Matching(pattern).Count())
                )
                * Math.Max(1, selector.HostPatterns.Count())
                * Math.Max(1, selector.Disks.Count)
                * Math.Max(1, selector.Files.Count)
                * (selector.Network?.RuleCount ?? 1);
            if (rules > Limits.Rules)
            {
                problems.Error(
                    position,
                    $"with the declared VMs that wildcards fit, the matches are past the limit of {Limits.Rules:N0} combinations of VM, user, host, disk and file"
                );
                return false;
            }
        }

        return true;
    }
}
