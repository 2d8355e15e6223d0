using System.Text.RegularExpressions;

namespace IOFlow.PowerShell;

/// <summary>Takes 10ms, 30m or 2h for a TimeSpan, and refuses a bare number, which PowerShell would read as ticks or days.</summary>
[AttributeUsage(AttributeTargets.Property)]
internal sealed class DurationAttribute : ArgumentTransformationAttribute
{
    public override object Transform(EngineIntrinsics engineIntrinsics, object inputData)
    {
        // To PowerShell 30d and 60s are numbers, but their text is kept.
        string text = LanguagePrimitives.ConvertTo<string>(inputData).Trim();
        Match parts = Regex.Match(text.ToLowerInvariant(), @"^([0-9]{1,7}(?:\.[0-9]+)?) ?(us|ms|s|m|min|h|d)$");
        if (parts.Success)
        {
            long unit = parts.Groups[2].Value switch
            {
                "us" => TimeSpan.TicksPerMillisecond / 1000,
                "ms" => TimeSpan.TicksPerMillisecond,
                "s" => TimeSpan.TicksPerSecond,
                "h" => TimeSpan.TicksPerHour,
                "d" => TimeSpan.TicksPerDay,
                _ => TimeSpan.TicksPerMinute,
            };
            return TimeSpan.FromTicks(
                (long)(decimal.Parse(parts.Groups[1].Value, CultureInfo.InvariantCulture) * unit)
            );
        }

        // This form has at most 23 hours; TimeSpan.Parse would read 48:00:00 as 48 days.
        return
            text.Contains(":")
            && TimeSpan.TryParseExact(text, "c", CultureInfo.InvariantCulture, out TimeSpan span)
            && span >= TimeSpan.Zero
            ? span
            : throw new ArgumentTransformationMetadataException(
                $"'{text}' is not a length of time like '10ms', '30m', '2h' or '7d'."
            );
    }
}
