using System.Globalization;
using System.Text.RegularExpressions;

namespace IOFlow.Policies.Language;

/// <summary>Sizes, rates and times, as people write them.</summary>
public static partial class Units
{
    private const double Kilo = 1024;
    private const double Percent = Rates.WholeDevice / 100;
    private static readonly string[] SizeNames = ["B", "KB", "MB", "GB", "TB"];
    private static readonly string[] CommonRateUnits = ["IOPS", "MB/s", "KB/s", "GB/s", "B/s", "Mbps", "Gbps"];

    private static readonly Dictionary<string, double> Sizes = SizeNames
        .SelectMany(
            (name, power) =>
                new[] { name, power == 0 ? "bytes" : $"{name[0]}iB" }.Select(spelling =>
                    KeyValuePair.Create(spelling, Math.Pow(Kilo, power))
                )
        )
        .ToDictionary(StringComparer.OrdinalIgnoreCase);

    private static readonly Dictionary<string, Rate> RateUnits = new(
        Sizes.Select(size => KeyValuePair.Create($"{size.Key}/s", new Rate(Currency.Bytes, size.Value))),
        StringComparer.OrdinalIgnoreCase
    )
    {
        ["IOPS"] = new(Currency.NormalizedIos, 1),
        ["Kbps"] = new(Currency.Bytes, 1e3 / 8),
        ["Mbps"] = new(Currency.Bytes, 1e6 / 8),
        ["Gbps"] = new(Currency.Bytes, 1e9 / 8),
    };

    /// <summary>For people: rounded, in the largest unit that fits.</summary>
    public static string Format(Rate rate)
    {
        if (rate.Currency == Currency.DeviceNanoseconds)
        {
            return string.Create(CultureInfo.InvariantCulture, $"{rate.PerSecond / Percent:0.##}%");
        }

        int power = rate.Currency == Currency.Bytes ? (int)Math.Clamp(Math.Log2(rate.PerSecond + 1) / 10, 0, 4) : 0;
        string unit = rate.Currency == Currency.Bytes ? $"{SizeNames[power]}/s" : "IOPS";
        return string.Create(CultureInfo.InvariantCulture, $"{rate.PerSecond / Math.Pow(Kilo, power):0.##} {unit}");
    }

    /// <summary>For files: reads back as the same rate.</summary>
    internal static string FormatExactly(Rate rate)
    {
        if (rate.Currency != Currency.NormalizedIos)
        {
            return rate.Currency == Currency.Bytes ? $"{FormatSize((long)rate.PerSecond)}/s" : Format(rate);
        }

        // Three decimals would read as a thousands separator.
        string number = rate.PerSecond.ToString("0.###", CultureInfo.InvariantCulture);
        return $"{number}{(Ambiguous().IsMatch(number) ? "0" : "")} IOPS";
    }

    internal static string FormatExactly(TimeSpan time) =>
        time.Microseconds == 0 ? $"{(long)time.TotalMilliseconds} ms" : $"{(long)time.TotalMicroseconds} us";

    internal static string FormatSize(long bytes)
    {
        int power = 0;
        for (; bytes != 0 && bytes % 1024 == 0 && power < SizeNames.Length - 1; power++)
        {
            bytes /= 1024;
        }

        return $"{bytes} {SizeNames[power]}";
    }

    /// <summary>Zero needs no unit. Bytes are rounded to whole ones, IOPS to thousandths, and percentages to hundredths.</summary>
    internal static Rate ParseRate(string text)
    {
        (double number, string unit) = Split(text, "500 IOPS or 20 MB/s");
        if (unit.Length == 0)
        {
            return number == 0
                ? default
                : throw new ProblemException($"'{text}' needs a unit: {text} IOPS or {text} MB/s");
        }

        if (unit == "%")
        {
            return number is 0 or (>= 0.1 and <= 100)
                ? new Rate(Currency.DeviceNanoseconds, Math.Round(number * 100) * (Percent / 100))
                : throw new ProblemException($"'{text}' is out of range: 0.1% to 100%");
        }

        if (BitsOrBytes().IsMatch(unit))
        {
            char prefix = char.ToUpperInvariant(unit[0]);
            throw new ProblemException(
                $"'{unit}' is ambiguous: write '{prefix}B/s' for bytes or '{prefix}bps' for bits"
            );
        }

        if (!RateUnits.TryGetValue(unit, out Rate one))
        {
            throw new ProblemException($"unknown unit '{unit}'; {Suggestion.For(unit, CommonRateUnits)}");
        }

        (double least, double most, int decimals) =
            one.Currency == Currency.Bytes ? (Kilo, Math.Pow(Kilo, 4), 0) : (1, 1e9, 3);
        double perSecond = number * one.PerSecond;
        return perSecond == 0 || (perSecond >= least && perSecond <= most)
            ? one with
            {
                PerSecond = Math.Round(perSecond, decimals),
            }
            : throw new ProblemException(
                $"'{text}' is out of range: {one with { PerSecond = least }} to {one with { PerSecond = most }}"
            );
    }

    internal static double ParseSize(string text)
    {
        (double number, string unit) = Split(text, "8 KB");
        return Sizes.TryGetValue(unit.Length == 0 ? "B" : unit, out double bytes)
            ? number * bytes
            : throw new ProblemException($"unknown unit '{unit}'; {Suggestion.For(unit, SizeNames)}");
    }

    /// <summary>Rounded to whole microseconds.</summary>
    internal static TimeSpan ParseLatency(string text)
    {
        (double number, string unit) = Split(text, "5 ms");
        double microseconds =
            number
            * unit.ToLowerInvariant() switch
            {
                "us" or "µs" or "μs" => 1,
                "ms" => 1e3,
                "s" => 1e6,
                _ => throw new ProblemException($"'{text}' needs a unit of time: us, ms or s"),
            };
        return microseconds is >= 50 and <= 1e6
            ? TimeSpan.FromMicroseconds(Math.Round(microseconds))
            : throw new ProblemException($"'{text}' is out of range: 50 us to 1 s");
    }

    /// <summary>Rounded to whole seconds.</summary>
    internal static TimeSpan ParseDuration(string text, TimeSpan least, TimeSpan most)
    {
        (double number, string unit) = Split(text, "60 s or 30 d");
        double seconds = Math.Round(
            number
                * unit.ToLowerInvariant() switch
                {
                    "s" or "sec" or "second" or "seconds" => 1,
                    "min" or "minute" or "minutes" => 60,
                    "h" or "hour" or "hours" => 3600,
                    "d" or "day" or "days" => 86400,
                    _ => throw new ProblemException($"'{text}' needs a unit of time: s, min, h or d"),
                }
        );
        return seconds >= least.TotalSeconds && seconds <= most.TotalSeconds
            ? TimeSpan.FromSeconds(seconds)
            : throw new ProblemException(
                $"'{text}' is out of range: {FormatDuration(least)} to {FormatDuration(most)}"
            );
    }

    internal static string FormatDuration(TimeSpan time) =>
        time.Ticks % TimeSpan.TicksPerDay == 0 ? $"{time.Days} d" : $"{(long)time.TotalSeconds} s";

    /// <summary>For a sum of money, which has no unit. The conversion restores any number of up to 15 digits exactly.</summary>
    internal static decimal ParseDecimal(string text) =>
        Split(text, "0.125") is { Unit: "", Number: <= 1e6 and var number }
            ? (decimal)number
            : throw new ProblemException($"'{text}' must be a plain number of at most 1000000, like 0.125");

    internal static long ParseWhole(string text, long least, long most)
    {
        (double number, string unit) = Split(text, "100");
        return unit.Length == 0 && double.IsInteger(number) && number >= least && number <= most
            ? (long)number
            : throw new ProblemException($"'{text}' must be a whole number from {least} to {most}");
    }

    internal static (double Number, string Unit) Split(string text, string example)
    {
        Match parts = Quantity().Match(text);
        if (!parts.Success)
        {
            throw new ProblemException(
                text.StartsWith('-') ? $"'{text}' is negative" : $"'{text}' is not a value like {example}"
            );
        }

        (string digits, string unit) = (parts.Groups["number"].Value, parts.Groups["unit"].Value);
        if (Ambiguous().IsMatch(digits))
        {
            string whole = digits.Remove(digits.Length - 4, 1);
            throw new ProblemException(
                $"'{digits}' is ambiguous: write {whole} for thousands, or {digits.Replace(',', '.')}0 for a fraction"
            );
        }

        Match grouped = Grouped().Match(digits);
        digits = grouped.Success ? digits.Replace(grouped.Groups["separator"].Value, "") : digits;
        return double.TryParse(
            digits.Replace(',', '.'),
            NumberStyles.Float,
            CultureInfo.InvariantCulture,
            out double number
        )
            ? (number, string.Concat(unit.Split()))
            : throw new ProblemException($"'{digits}' is not a number");
    }

    [GeneratedRegex(@"^\+?(?<number>\.?[0-9]+([.,_'’\s][0-9]+)*([eE][+-]?[0-9]{1,2})?)\s*(?<unit>[^0-9]*)$")]
    private static partial Regex Quantity();

    [GeneratedRegex("^[1-9][0-9]{0,2}[.,][0-9]{3}$")]
    private static partial Regex Ambiguous();

    [GeneratedRegex(
        @"^[1-9][0-9]{0,2}(?<separator>[^0-9eE])[0-9]{3}(\k<separator>[0-9]{3})*((?!\k<separator>)[.,][0-9]+)?$"
    )]
    private static partial Regex Grouped();

    [GeneratedRegex("^([kKMG]Bps|[KMG]b/s)$")]
    private static partial Regex BitsOrBytes();
}
