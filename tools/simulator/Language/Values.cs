using System.Globalization;
using IOFlow.Policies.Language;

namespace IOFlow.Simulator.Language;

/// <summary>The kinds of value that scenarios have. Numbers are written as in policy files.</summary>
internal static class Values
{
    private static readonly Dictionary<string, double> SecondsPerUnit = new(StringComparer.OrdinalIgnoreCase)
    {
        ["us"] = 1e-6,
        ["µs"] = 1e-6,
        ["μs"] = 1e-6,
        ["ms"] = 1e-3,
        ["s"] = 1,
        ["min"] = 60,
        ["h"] = 3600,
    };

    public static TimeSpan? Time(this Fields fields, string key, double leastSeconds, double mostSeconds) =>
        fields.Get<TimeSpan?>(key, text => ParseTime(text, leastSeconds, mostSeconds));

    /// <summary>A time on the scenario's own axis.</summary>
    public static TimeSpan? Moment(this Fields fields, string key, TimeSpan least) =>
        fields.Get<TimeSpan?>(key, text =>
            ParseTime(text, least.TotalSeconds, ScenarioLimits.Duration.TotalSeconds) is var time
            && time.Ticks % Scenario.Step.Ticks == 0
                ? time
                : throw new ProblemException($"'{text}' must be a multiple of {Scenario.Step.TotalMilliseconds} ms")
        );

    public static int? Whole(this Fields fields, string key, int most) =>
        fields.Get<int?>(key, text => (int)Units.ParseWhole(text, 1, most));

    public static bool? Flag(this Fields fields, string key) =>
        fields.Choice(key, "true", "false", "yes", "no") is { } index ? index % 2 == 0 : null;

    /// <summary>The items that are sound; the others are recorded as problems.</summary>
    public static List<T> Each<T>(
        this Fields fields,
        string key,
        ProblemList problems,
        Func<string, IEnumerable<T>> parse
    ) =>
        [
            .. Fields
                .Items(fields.Given(key))
                .SelectMany(item => Fields.Read(item, problems, $"'{key}'", text => parse(text).ToList()) ?? []),
        ];

    /// <summary>Like <see cref="Fields.Require"/>, but an empty list or map does not do.</summary>
    public static void Need(this Fields fields, string key, ProblemList problems, string message)
    {
        fields.Require(key, message);
        if (
            fields.Given(key) is (Sequence { Items: [] } or Map { Entries: [] } or Text { IsEmpty: true }) and { } empty
        )
        {
            problems.Error(empty.Position, message);
        }
    }

    public static double ParsePercent(string text, double least, double most) =>
        Units.Split(text, "25%") is (var number, "%") && number >= least && number <= most
            ? number / 100
            : throw new ProblemException($"'{text}' must be a percentage from {least}% to {most}%");

    public static long ParseBytes(string text, long least, long most) =>
        Units.ParseSize(text) is var bytes && double.IsInteger(bytes) && bytes >= least && bytes <= most
            ? (long)bytes
            : throw new ProblemException(
                $"'{text}' must be a size in whole bytes from {Units.FormatSize(least)} to {Units.FormatSize(most)}"
            );

    public static Rate ParseRate(string text) =>
        Units.ParseRate(text) is { PerSecond: > 0, Currency: not Currency.DeviceNanoseconds } rate
            ? rate
            : throw new ProblemException($"'{text}' must be a rate above zero, like 500 IOPS or 20 MB/s");

    public static double ParseBandwidth(string text) =>
        ParseRate(text) is { Currency: Currency.Bytes } rate
            ? rate.PerSecond
            : throw new ProblemException($"'{text}' must be in bytes or bits a second, like 100 MB/s or 10 Gbps");

    private static TimeSpan ParseTime(string text, double leastSeconds, double mostSeconds)
    {
        (double number, string unit) = Units.Split(text, "5 ms or 1.5 s");
        if (!SecondsPerUnit.TryGetValue(unit, out double one) && number != 0)
        {
            throw new ProblemException($"'{text}' is not a time like 20 us, 5 ms, 1.5 s, 10 min or 1 h");
        }

        double seconds = Math.Round(number * one, 7);
        return seconds >= leastSeconds && seconds <= mostSeconds
            ? TimeSpan.FromTicks((long)Math.Round(seconds * TimeSpan.TicksPerSecond))
            : throw new ProblemException(
                string.Create(
                    CultureInfo.InvariantCulture,
                    $"'{text}' is out of range: {leastSeconds:0.######} s to {mostSeconds:0.######} s"
                )
            );
    }
}
