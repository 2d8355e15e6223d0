using System.Text.Json;
using System.Text.Json.Serialization;

namespace IOFlow.Bench;

/// <summary>One measurement. <paramref name="Met"/> is null where there is no target.</summary>
internal sealed record Figure(string Name, double Measured, string Unit, string? Target = null, bool? Met = null)
{
    // What never settles takes an infinite time.
    public static JsonSerializerOptions Json { get; } =
        new(JsonSerializerDefaults.Web)
        {
            WriteIndented = true,
            NumberHandling = JsonNumberHandling.AllowNamedFloatingPointLiterals,
        };

    /// <summary>For a median: the least and the most of its runs.</summary>
    [JsonIgnore(Condition = JsonIgnoreCondition.WhenWritingNull)]
    public double[]? Spread { get; init; }

    public static Figure Median(string name, IEnumerable<double> runs, string unit)
    {
        double[] sorted = [.. runs.Order()];
        return new(name, sorted[sorted.Length / 2], unit) { Spread = [sorted[0], sorted[^1]] };
    }

    public static Figure Near(string name, double measured, double expected, string unit, double percent)
    {
        double error = ((measured / expected) - 1) * 100;
        return new(
            name,
            measured,
            unit,
            $"{expected:0.###} within {percent}% ({Math.Round(error, 2) + 0.0:+0.00;-0.00}%)",
            Math.Abs(error) <= percent
        );
    }

    public static Figure AtLeast(string name, double measured, double least, string unit) =>
        new Figure(name, measured, unit).AtLeast(least);

    public static Figure AtMost(string name, double measured, double most, string unit) =>
        new Figure(name, measured, unit).AtMost(most);

    public Figure AtLeast(double least) => this with { Target = $"at least {least:0.##}", Met = Measured >= least };

    public Figure AtMost(double most) => this with { Target = $"at most {most:0.##}", Met = Measured <= most };

    public override string ToString() =>
        $"{Name,-68} {Measured,10:0.###} {Unit,-5} {Met switch { true => "met", false => "MISSED", _ => "" },-6} {Target}{(Spread is [double least, double most] ? $" ({least:0.###} to {most:0.###})" : "")}".TrimEnd();
}
