using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;

namespace IOFlow.Policies.Admission;

/// <summary>
/// Admission (IOFlow, section 4.1): on each share of declared capacity, the floors must add up to at most all of it.
/// A floor over several shares counts whole on each, since its VMs may put all their IO on one.
/// </summary>
public sealed class FloorAdmission
{
    internal const double Whole = 1 + 1e-9;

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
                        Match = [.. tree.Subtree(policy).SelectMany(each => each.Claims)],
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
                            selector.NamesNobody
                                ? set.Vms.Select(vm => vm.Name)
                                : selector.VmPatterns.SelectMany(Names).Concat(selector.Users)
                        )
                        .Distinct(StringComparer.OrdinalIgnoreCase)
                        .Count()
                );
    }

    /// <summary>The fraction of a device that the floors on its shares reserve. With no capacity, only percentages count.</summary>
    public double Reserved(IReadOnlyList<Share> device) =>
        On(device).SelectMany(floors => floors.Sum.NonZero()).Sum(floor => Fraction(device[0], floor));

    /// <summary>Whether all the floors on a device count.</summary>
    public bool IsVerified(IReadOnlyList<Share> device) =>
        !device[0].Capacity.IsZero || (On(device).Any() && On(device).All(floors => floors.Sum.WithoutTime.IsZero));

    internal static string Shortfall(string edge, Rate capacity, double reserved)
    {
        Rate Times(double fraction) => capacity with { PerSecond = capacity.PerSecond * fraction };
        return $"the floors on {edge} add up to {Times(reserved)} of its capacity of {capacity}, a shortfall of {Times(reserved - 1)}";
    }

    /// <summary>For a device whose floors do not fit: the first policy that does not, and by how much.</summary>
    internal (Policy Culprit, string Text) Shortfall(IReadOnlyList<Share> device, string edge)
    {
        double sum = 0;
        Policy culprit = On(device)
            .SelectMany(floors => floors.Policies)
            .OrderBy(policy => (policy.Position.Line, policy.Position.Column))
            .First(policy => (sum += Fraction(device[0], policy.Min!.Value)) > 1 + 1e-10);
        return (
            culprit,
            Shortfall(
                edge,
                device[0].CapacityIn(culprit.Min!.Value.Currency, _set.NormalizationBytes),
                Reserved(device)
            )
        );
    }

    internal void Check(ProblemList problems)
    {
        // Percentages can be added up on shares that the file does not declare.
        IEnumerable<Share> undeclared =
            from pattern in _byPattern
            where pattern.Any(floors => floors.Sum.DeviceNanoseconds > 0)
            select new Share(pattern.Key, null, default);
        HashSet<Position> blamed = [];
        foreach (
            (Share share, bool isDeclared) in _set
                .Shares.Select(share => (share, true))
                .Concat(undeclared.Select(share => (share, false)))
        )
        {
            if (Reserved([share]) > Whole)
            {
                (Policy culprit, string text) = Shortfall(
                    [share],
                    share.Name == Everywhere ? "each device" : $"share '{share.Name}'"
                );
                if (blamed.Add(culprit.Position) || isDeclared)
                {
                    problems.Error(culprit.Position, $"'{culprit.Name}' is not admitted: {text}");
                }
            }
        }
    }

    private IEnumerable<Floors> On(IReadOnlyList<Share> device) =>
        device
            .SelectMany(share => NamePattern.NamesOfShare(share.Name, share.Path))
            .SelectMany(name => _wildcards.Covering(name).Append(name))
            .Append(Everywhere)
            .SelectMany(pattern => _byPattern[pattern])
            .Distinct();

    private double Fraction(Share share, Rate floor) =>
        share.CapacityIn(floor.Currency, _set.NormalizationBytes).PerSecond is > 0 and var capacity
            ? floor.PerSecond / capacity
            : 0;

    /// <summary>Policies that name the same shares, so that their floors are added up once and not for each share.</summary>
    private sealed record Floors(Policy[] Policies, Rates Sum);
}
