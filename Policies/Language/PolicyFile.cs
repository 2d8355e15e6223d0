using IOFlow.Policies.Admission;
using IOFlow.Policies.Routing;

namespace IOFlow.Policies.Language;

/// <summary>A policy file, read and checked.</summary>
/// <param name="Policies">Null if any problem is an error.</param>
public sealed record PolicyFile(PolicySet? Policies, IReadOnlyList<Problem> Problems)
{
    /// <summary>Checks syntax, meaning and admission against declared capacities.</summary>
    public static PolicyFile Read(string text) => Read(text, admit: true);

    /// <summary>For a set that was admitted once. It must open whole, even if a later version's checks are stricter.</summary>
    public static PolicyFile ReadStored(string text) => Read(text, admit: false);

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

    internal static void CheckText(string text)
    {
        if (text.Length > Limits.FileBytes)
        {
            throw new ProblemException($"the file is past the limit of {Units.FormatSize(Limits.FileBytes)}");
        }

        // The decoder leaves U+FFFD for bytes that are not UTF-8, and UTF-16 with no byte order mark has NULs.
        if (text.AsSpan().IndexOfAny('\uFFFD', '\0') is >= 0 and var bad)
        {
            Position position = new(text.AsSpan(0, bad).Count('\n') + 1, bad - text.LastIndexOf('\n', bad));
            throw new ProblemException(
                "this is not UTF-8 text, or UTF-16 with a byte order mark; save the file as UTF-8",
                position
            );
        }
    }

    private static PolicyFile Read(string text, bool admit)
    {
        ProblemList problems = new();
        PolicySet? set = null;
        try
        {
            if (admit)
            {
                CheckText(text);
            }

            PolicySetReader reader = new(problems, stored: !admit);
            set = reader.Read(
                Node.Parse(text, admit ? Limits.Values : int.MaxValue, admit ? Limits.Entries : int.MaxValue)
                    ?? throw new ProblemException("the file is empty; the least it needs is 'version: 1'", new(1, 1))
            );
            if (admit)
            {
                Admit(set, reader, problems);
            }
        }
        catch (ProblemException fatal)
        {
            problems.Stop(fatal);
        }

        return new PolicyFile(problems.ErrorCount == 0 ? set : null, problems.InFileOrder());
    }
}
