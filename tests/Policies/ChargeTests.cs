using IOFlow.Policies.Billing;
using IOFlow.Policies.Language;

namespace IOFlow.Tests.Policies;

public sealed class ChargeTests
{
    private const ulong Hour = 3_600_000;

    private static readonly PriceList Papers = PriceList
        .Read("version: 1\nper-gb-month: 0.125\nper-iops-month: 0,065\npolicies: {Gold: {per-iops-month: 0.13}}")
        .List!;

    [Theory]
    [InlineData("", 100, 5000, 720, "12.50", "325.00")]
    [InlineData("", 0, 1100, 22, "0.00", "2.18")]
    [InlineData("", 0, 3000, 17, "0.00", "4.60")]
    [InlineData("gold", 100, 5000, 720, "12.50", "650.00")]
    [InlineData("", 1, 1, 720, "0.13", "0.07")]
    public void Charge_OfAFixedRate_IsThePapers(
        string policy,
        ulong gigabytes,
        double iops,
        ulong hours,
        string capacity,
        string performance
    )
    {
        Charge charge = Charge.Of(
            Papers,
            policy,
            gigabytes * 1024 * hours * Hour,
            [(new Rates(iops, 0), hours * Hour)]
        );

        Assert.Equal(
            FormattableString.Invariant($"{capacity} {performance}"),
            FormattableString.Invariant($"{charge.Capacity} {charge.Performance}")
        );
    }

    [Fact]
    public void Charge_OfGears_IsTheSumOverThemAndNamesWhatHasNoPrice()
    {
        Charge charge = Charge.Of(
            Papers,
            "",
            0,
            [(new Rates(600, 0), 648 * Hour), (new Rates(4800, 0), 72 * Hour), (new Rates(0, 1e6), Hour)]
        );

        Assert.Equal((35.1m + 31.2m, "MB/s"), (charge.Total, charge.Unpriced.Single()));
    }

    [Theory]
    [InlineData("per-gb-month: $0.125", "not a value like 0.125")]
    [InlineData("per-gb-month: 1,250", "ambiguous")]
    [InlineData("per-gb-month: -1", "negative")]
    [InlineData("per-gb-month: 0.1 USD", "plain number")]
    [InlineData("per-gb-moth: 1", "per-gb-month")]
    public void Read_BadPriceList_SaysWhy(string line, string message) =>
        Assert.Contains(PriceList.Read($"version: 1\n{line}").Problems, problem =>
            problem.Position.Line == 2 && problem.Message.Contains(message)
        );
}
