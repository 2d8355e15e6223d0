using IOFlow.Policies.Language;

namespace IOFlow.Policies.Admission;

/// <summary>
/// Admission (IOFlow, section 4.1): on each share of declared capacity, the floors must add up to at most all of it.
/// A floor over several shares counts whole on each, since its VMs may put all their IO on one.
/// </summary>
public static class FloorAdmission
{
    /// <summary>The fraction of the share's capacity that floors reserve; null if no capacity is declared.</summary>
    public static double? Reserved(PolicySet set, Share share) =>
        share.Capacity.IsZero ? null : Floors(set, share).Sum(policy => Fraction(set, share, policy.Min!.Value));

    internal static void Check(PolicySet set, ProblemList problems)
    {
        PolicySet withFloors = set with { Policies = [.. set.Policies.Where(policy => policy.Min is not null)] };
        foreach (Share share in set.Shares)
        {
            if (Reserved(withFloors, share) is not (> 1 + 1e-9 and var reserved))
            {
                continue;
            }

            double sum = 0;
            Policy culprit = Floors(withFloors, share)
                .First(policy => (sum += Fraction(set, share, policy.Min!.Value)) > 1 + 1e-9);
            Rate capacity = Capacity(set, share, culprit.Min!.Value.Currency);
            Rate Times(double fraction) => capacity with { PerSecond = capacity.PerSecond * fraction };
            problems.Error(
                culprit.Position,
                $"'{culprit.Name}' is not admitted: the floors on share '{share.Name}' add up to {Times(reserved)} of its capacity of {capacity}, a shortfall of {Times(reserved - 1)}"
            );
        }
    }

    private static IEnumerable<Policy> Floors(PolicySet set, Share share) =>
        set.Policies.Where(policy =>
            policy.Min is not null
            && (policy.Match.Count == 0 || policy.Match.Any(selector => selector.MatchesShare(share.Name, share.Path)))
        );

    private static double Fraction(PolicySet set, Share share, Rate floor) =>
        floor.PerSecond / Capacity(set, share, floor.Currency).PerSecond;

    // A capacity declared only in the other unit converts at the size of one normalized IO.
    private static Rate Capacity(PolicySet set, Share share, Currency currency)
    {
        double size = set.NormalizationBytes != 0 ? set.NormalizationBytes : PolicySet.DefaultNormalizationBytes;
        double converted =
            currency == Currency.Bytes ? share.Capacity.Iops * size : share.Capacity.BytesPerSecond / size;
        return new Rate(currency, share.Capacity[currency] != 0 ? share.Capacity[currency] : converted);
    }
}
