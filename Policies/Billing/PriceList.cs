using IOFlow.Policies.Language;

namespace IOFlow.Policies.Billing;

/// <summary>For a month of 720 hours. Null where a list gives none.</summary>
public sealed record Prices(decimal? Gigabyte, decimal? Iops, decimal? MegabytePerSecond, decimal? Percent);

/// <param name="Decimals">To which each charge is rounded.</param>
/// <param name="Policies">By name, for the policies that have prices of their own.</param>
public sealed record PriceList(
    string Currency,
    int Decimals,
    Prices Prices,
    IReadOnlyDictionary<string, Prices> Policies
)
{
    private static readonly string[] PriceKeys =
    [
        "per-gb-month",
        "per-iops-month",
        "per-mb/s-month",
        "per-percent-month",
    ];

    public Prices For(string policy) => Policies.GetValueOrDefault(policy, Prices);

    /// <summary>The list is null if any problem is an error.</summary>
    public static (PriceList? List, IReadOnlyList<Problem> Problems) Read(string text)
    {
        ProblemList problems = new();
        PriceList? list = problems.Guard(() => Read(Node.Parse(text), problems));
        return (list, problems.InFileOrder());
    }

    private static PriceList Read(Node root, ProblemList problems)
    {
        Fields file = new(
            root,
            problems,
            "a price list",
            ["version", "currency", "decimals", .. PriceKeys, "policies"]
        );
        file.RequireVersion();
        Prices prices = Read(file, new Prices(null, null, null, null));
        return new PriceList(
            file.Get("currency", text => text) ?? "",
            file.Get<int?>("decimals", text => (int)Units.ParseWhole(text, 0, 8)) ?? 2,
            prices,
            Fields
                .Entries(file.Given("policies"), problems, "'policies'")
                .ToDictionary(
                    entry => entry.Key,
                    entry => Read(new Fields(entry.Value, problems, "a policy's prices", PriceKeys), prices),
                    StringComparer.OrdinalIgnoreCase
                )
        );
    }

    private static Prices Read(Fields fields, Prices inherited)
    {
        decimal?[] given = [.. PriceKeys.Select(key => fields.Get<decimal?>(key, text => Units.ParseDecimal(text)))];
        return new(
            given[0] ?? inherited.Gigabyte,
            given[1] ?? inherited.Iops,
            given[2] ?? inherited.MegabytePerSecond,
            given[3] ?? inherited.Percent
        );
    }
}
