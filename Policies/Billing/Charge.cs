using IOFlow.Policies.Language;

namespace IOFlow.Policies.Billing;

/// <summary>What one line of a bill costs (IOTune, equations 1 to 4), in decimal arithmetic.</summary>
/// <param name="Unpriced">The units that it used and the price list lacks. They are charged nothing.</param>
public sealed record Charge(decimal Capacity, decimal Performance, IReadOnlyList<string> Unpriced)
{
    private const decimal MonthMs = 720m * 3_600_000;

    public decimal Total => Capacity + Performance;

    /// <param name="gears">The milliseconds for which it had each rate.</param>
    public static Charge Of(PriceList list, string policy, ulong megabyteMs, IEnumerable<(Rates Rates, ulong Ms)> gears)
    {
        Prices prices = list.For(policy);
        decimal Sum(Func<Rates, double> rate) => gears.Sum(gear => (decimal)rate(gear.Rates) * gear.Ms);
        (string Unit, decimal Amount, decimal? Price)[] items =
        [
            ("GB", megabyteMs / 1024m, prices.Gigabyte),
            ("IOPS", Sum(rates => rates.Iops), prices.Iops),
            ("MB/s", Sum(rates => rates.BytesPerSecond) / (1 << 20), prices.MegabytePerSecond),
            ("percent", Sum(rates => rates.DeviceNanoseconds) / 10_000_000, prices.Percent),
        ];

        // Adding zero of that scale keeps the trailing zeros, as in 12.50.
        decimal Price(Range some) =>
            Math.Round(
                items[some].Sum(item => item.Amount * (item.Price ?? 0)) / MonthMs,
                list.Decimals,
                MidpointRounding.AwayFromZero
            ) + new decimal(0, 0, 0, false, (byte)list.Decimals);
        return new Charge(
            Price(..1),
            Price(1..),
            [.. items.Where(item => item is { Amount: > 0, Price: null }).Select(item => item.Unit)]
        );
    }
}
