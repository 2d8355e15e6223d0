using IOFlow.Policies.Admission;
using IOFlow.Policies.Routing;

namespace IOFlow.Policies.Language;

/// <summary>A policy file, read and checked.</summary>
/// <param name="Policies">Null if any problem is an error.</param>
public sealed record PolicyFile(PolicySet? Policies, IReadOnlyList<Problem> Problems)
{
    /// <summary>Checks syntax, meaning and admission against declared capacities.</summary>
    public static PolicyFile Read(string text) => Read(() => Node.Parse(text), admit: true);

    /// <summary>For a set that was admitted once. It must open whole, even if a later version's checks are stricter.</summary>
    public static PolicyFile ReadStored(string json) => Read(() => StoredJson.Parse(json), admit: false);

    /// <summary>For the places of its policies in a file that is not admitted.</summary>
    internal static PolicyFile ReadUnchecked(string text) => Read(() => Node.Parse(text), admit: false);

    /// <summary>The checks that concern more than one entry.</summary>
    internal static void Admit(PolicySet set, PolicySetReader reader, ProblemList problems)
    {
        PolicySet sound = set with
        {
            Policies = [.. set.Policies.Where(policy => !reader.BadMatches.Contains(policy.Position))],
        };
        Shadowing.Check(sound, problems);
        NetworkShadowing.Check(sound, problems);
        if (new HopOrder(set.Policies).Loop is { } loop)
        {
            problems.Error(loop.Position, loop.Message);
        }

        PoolTree tree = new(set.Policies);
        if (RuleAdmission.Check(set, problems) && PoolAdmission.CheckShape(set.Policies, tree, problems))
        {
            reader.Warn(tree);
            Func<Policy, int> copies = FloorAdmission.DeclaredCopies(set);
            PoolAdmission.CheckFloors(tree, set.NormalizationBytes, copies, problems);
            new FloorAdmission(sound, copies).Check(problems);
        }
    }

    private static PolicyFile Read(Func<Node> parse, bool admit)
    {
        ProblemList problems = new();
        PolicySet? set = problems.Guard(() =>
        {
            PolicySetReader reader = new(problems, stored: !admit);
            PolicySet read = reader.Read(parse());
            if (admit)
            {
                Admit(read, reader, problems);
            }

            return read;
        });
        return new PolicyFile(set, problems.InFileOrder());
    }
}
