using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;

namespace IOFlow.Policies.Admission;

/// <summary>
/// Admission (IOFlow, section 4.1): on each share of declared capacity, the floors must add up to at most all of it.
/// A floor over several shares counts whole on each, since its VMs may put all their IO on one.
/// </summary>
public sealed class FloorAdmission
{
    private const string Everywhere = "*";

    private readonly PolicySet _set;
    private readonly ILookup<string, Floors> _byPattern;
    private readonly PatternIndex _wildcards;

    /// <param name="copies">How many budgets a policy with <c>per</c> stands for.</param>
    public FloorAdmission(PolicySet set, Func<Policy, int> copies)
    {
        _set = set;

        // A pool's floor covers those under it, and may be lent to any of them.
        PoolTree tree = new(set.Policies);
        IEnumerable<Policy> Outermost(Policy policy) =>
            policy.Min is { } min
                ?
                [
                    policy with
                    {
                        Min = min with { PerSecond = min.PerSecond * copies(policy) },
                        Match = [.. tree.Subtree(policy).SelectMany(each => each.Match)],
                    },
                ]
                : tree.ChildrenOf(policy).SelectMany(Outermost);
        _byPattern = (
            from policy in tree.Roots.SelectMany(Outermost)
            group policy by string.Join(
                '\n',
                policy
                    .Match.SelectMany(selector => selector.Shares.DefaultIfEmpty(Everywhere))
                    .DefaultIfEmpty(Everywhere)
            ) into alike
            let floors = new Floors(
                [.. alike],
                alike.Aggregate(default(Rates), (sum, policy) => sum + Rates.Of(policy.Min!.Value))
            )
            from pattern in alike.Key.Split('\n')
            select (pattern, floors)
        ).ToLookup(pair => pair.pattern, pair => pair.floors, StringComparer.OrdinalIgnoreCase);
        _wildcards = new PatternIndex(_byPattern.Select(pattern => pattern.Key));
    }

    /// <summary>The VMs that a file alone shows a policy with <c>per</c> to have: those that it names or declares.</summary>
    public static Func<Policy, int> DeclaredCopies(PolicySet set)
    {
        Lazy<VmDirectory> declared = new(() => new VmDirectory(set, new Census()));
        IEnumerable<string> Names(string pattern) =>
            NamePattern.HasWildcard(pattern)
                ? declared.Value.Matching(pattern).Select(declared.Value.NameOf)
                : [pattern];
        return policy =>
            policy.Per == Per.Policy
                ? 1
                : Math.Max(
                    1,
                    policy
                        .Match.SelectMany(selector =>
                            selector.Vms.Count + selector.Users.Count == 0
                                ? set.Vms.Select(vm => vm.Name)
                                : selector.VmPatterns.SelectMany(Names).Concat(selector.Users)
                        )
                        .Distinct(StringComparer.OrdinalIgnoreCase)
                        .Count()
                );
    }

    /// <summary>For shares whose capacity a file alone does not show.</summary>
    public static IReadOnlyList<Problem> Refusals(PolicySet set, IReadOnlyList<Share> shares)
    {
        ProblemList problems = new();
        new FloorAdmission(set with { Shares = shares }, DeclaredCopies(set)).Check(problems);
        return problems.InFileOrder();
    }

    /// <summary>The fraction of the share's capacity that floors reserve; 0 if no capacity is declared.</summary>
    public double Reserved(Share share) =>
        share.Capacity.IsZero
            ? 0
            : On(share).SelectMany(floors => floors.Sum.NonZero()).Sum(floor => Fraction(share, floor));

    internal void Check(ProblemList problems)
    {
        const double Whole = 1 + 1e-9;
        foreach (Share share in _set.Shares.Where(share => Reserved(share) > Whole))
        {
            (double reserved, double sum) = (Reserved(share), 0);
            Policy culprit = On(share)
                .SelectMany(floors => floors.Policies)
                .OrderBy(policy => (policy.Position.Line, policy.Position.Column))
                .First(policy => (sum += Fraction(share, policy.Min!.Value)) > 1 + 1e-10);
            Rate capacity = Capacity(share, culprit.Min!.Value.Currency);
            Rate Times(double fraction) => capacity with { PerSecond = capacity.PerSecond * fraction };
            problems.Error(
                culprit.Position,
                $"'{culprit.Name}' is not admitted: the floors on share '{share.Name}' add up to {Times(reserved)} of its capacity of {capacity}, a shortfall of {Times(reserved - 1)}"
            );
        }
    }

    private IEnumerable<Floors> On(Share share) =>
        NamePattern
            .NamesOfShare(share.Name, share.Path)
            .SelectMany(name => _wildcards.Covering(name).Append(name))
            .Append(Everywhere)
            .SelectMany(pattern => _byPattern[pattern])
            .Distinct();

    private double Fraction(Share share, Rate floor) => floor.PerSecond / Capacity(share, floor.Currency).PerSecond;

    // A capacity declared only in the other unit converts at the size of one normalized IO.
    private Rate Capacity(Share share, Currency currency)
    {
        double size = _set.NormalizationBytes != 0 ? _set.NormalizationBytes : PolicySet.DefaultNormalizationBytes;
        double converted =
            currency == Currency.Bytes ? share.Capacity.Iops * size : share.Capacity.BytesPerSecond / size;
        return new Rate(currency, share.Capacity[currency] != 0 ? share.Capacity[currency] : converted);
    }

    /// <summary>Policies that name the same shares, so that their floors are added up once and not for each share.</summary>
    private sealed record Floors(Policy[] Policies, Rates Sum);
}
