using IOFlow.Policies.Language;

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

    public FloorAdmission(PolicySet set)
    {
        _set = set;
        _byPattern = (
            from policy in set.Policies
            where policy.Min is not null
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
