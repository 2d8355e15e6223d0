namespace IOFlow.Policies.Language;

/// <summary>The values of <c>gears</c>, <c>burst</c> and <c>promotion</c>, and what they go with.</summary>
internal static class ElasticReader
{
    private const int DefaultGears = 4;

    public static Gears? ReadGears(Node? node, ProblemList problems)
    {
        if (node is null)
        {
            return null;
        }

        Fields fields = new(node, problems, "'gears'", ["base", "count"]);
        fields.Require("base", "these gears have no 'base', like 600 IOPS");
        int count = fields.Get<int?>("count", text => (int)Units.ParseWhole(text, 1, Limits.Gears)) ?? DefaultGears;
        return fields.Get("base", ParseRate) is { } rate ? new Gears(rate, count) : null;
    }

    public static Burst? ReadBurst(Node? node, ProblemList problems)
    {
        if (node is null)
        {
            return null;
        }

        Fields fields = new(node, problems, "'burst'", ["rate", "for"]);
        fields.Require("rate", "this burst has no 'rate', like 3000 IOPS");
        fields.Require("for", "this burst has no 'for', like 60 s");
        TimeSpan? length = fields.Get<TimeSpan?>("for", text =>
            Units.ParseDuration(text, TimeSpan.FromSeconds(1), Limits.Burst)
        );
        return fields.Get("rate", ParseRate) is { } rate && length is not null ? new Burst(rate, length.Value) : null;
    }

    public static Promotion ReadPromotion(Node? node, ProblemList problems)
    {
        if (node is null)
        {
            return Promotion.Default;
        }

        Fields fields = new(node, problems, "'promotion'", ["order", "below"]);
        return new Promotion(
            fields.Choice("order", "efficiency-first", "fairness-first") == 1,
            fields.Get<double?>("below", text => ParsePart(text)) ?? Promotion.Default.Utilization
        );
    }

    public static void Check(Policy policy, Fields fields)
    {
        if (policy.Gears is { } gears)
        {
            fields.Refuse("does not go with 'gears', whose base is the floor", "min");
            fields.Refuse("does not go with 'gears'", "burst");
            fields.Refuse(
                "must be in another unit than 'gears', whose top is the ceiling",
                policy.Max[gears.Base.Currency] > 0 ? ["max"] : []
            );
        }
        else if (
            policy.Burst is { Rate: var rate }
            && !(policy.Max[rate.Currency] is > 0 and var max && max < rate.PerSecond)
        )
        {
            fields.Refuse($"needs a 'max' in the same unit that is lower than its rate of {rate}", "burst");
        }
    }

    private static Rate? ParseRate(string text) =>
        Units.ParseRate(text) is { PerSecond: > 0, Currency: not Currency.DeviceNanoseconds } rate
            ? rate
            : throw new ProblemException($"'{text}' must be IOPS or bytes a second, and more than zero");

    private static double ParsePart(string text) =>
        text.EndsWith('%') && Units.ParseRate(text) is { PerSecond: > 0 } part
            ? part.PerSecond / Rates.WholeDevice
            : throw new ProblemException($"'{text}' must be a percentage of the device's capacity, like 90%");
}
