using System.Globalization;
using System.Text.RegularExpressions;
using IOFlow.Protocol;

namespace IOFlow.Cli;

/// <summary>A span of time in an argument. A bare number is seconds.</summary>
internal static partial class Duration
{
    public static TimeSpan Parse(string text, int mostDays)
    {
        Match parts = Form().Match(text);
        double seconds = !parts.Success
            ? double.NaN
            : double.Parse(parts.Groups[1].Value, CultureInfo.InvariantCulture)
                * parts.Groups[2].Value.ToLowerInvariant() switch
                {
                    "ms" => 0.001,
                    "m" or "min" => 60,
                    "h" => 3600,
                    "d" => 86400,
                    _ => 1,
                };
        return seconds <= 86400.0 * mostDays
            ? TimeSpan.FromSeconds(seconds)
            : throw new IOFlowException(
                $"'{text}' is not a time of up to {(mostDays == 1 ? "a day" : $"{mostDays} days")}, like 500ms, 30s, 2m or 1d"
            );
    }

    [GeneratedRegex(@"^([0-9]+(?:\.[0-9]+)?) ?(ms|s|min|m|h|d)?$", RegexOptions.IgnoreCase)]
    private static partial Regex Form();
}
