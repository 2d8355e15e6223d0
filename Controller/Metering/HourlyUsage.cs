using IOFlow.Protocol.Admin;

namespace IOFlow.Controller.Metering;

/// <summary>Usage that is not stored yet, by hours since 1970. Times are Unix milliseconds.</summary>
internal sealed class HourlyUsage
{
    public const long HourMs = 3_600_000;

    /// <summary>A longer span goes whole into its last hour, so that a wrong clock cannot fill the store.</summary>
    public const long LongestSpanMs = 31 * 24 * HourMs;

    public Dictionary<long, UsageSum> Hours { get; } = [];

    /// <summary>Spreads it evenly over the span. The parts add up exactly.</summary>
    public void Add(Usage usage, long from, long to)
    {
        from = Math.Min(from, to - 1);
        if (from / HourMs == (to - 1) / HourMs)
        {
            At(from / HourMs).Add(usage);
            return;
        }

        foreach ((long start, long end) in Pieces(from, to))
        {
            ulong Until(ulong amount, long time) =>
                (ulong)((UInt128)amount * (ulong)(time - from) / (ulong)(to - from));
            ulong Part(ulong amount) => Until(amount, end) - Until(amount, start);
            Usage part = usage.Clone();
            (part.Requests, part.NormalizedIos, part.Bytes) = (
                Part(usage.Requests),
                Part(usage.NormalizedIos),
                Part(usage.Bytes)
            );
            (part.DeviceNs, part.MegabyteMs) = (Part(usage.DeviceNs), Part(usage.MegabyteMs));
            part.Gears.ToList().ForEach(time => time.Ms = Part(time.Ms));
            At((end - 1) / HourMs).Add(part);
        }
    }

    public void AddGap(string stage, string cause, long from, long to)
    {
        foreach ((long start, long end) in Pieces(Math.Min(from, to - 1), to))
        {
            At((end - 1) / HourMs)
                .Add(
                    new UsageGap
                    {
                        Stage = stage,
                        Cause = cause,
                        FromUnixMs = start,
                        ToUnixMs = end,
                    }
                );
        }
    }

    public UsageSum At(long hour) => Hours.GetValueOrDefault(hour) ?? (Hours[hour] = new UsageSum());

    private static IEnumerable<(long Start, long End)> Pieces(long from, long to)
    {
        if (to - from > LongestSpanMs)
        {
            yield return (from, to);
            yield break;
        }

        for (long start = from; start < to; start = ((start / HourMs) + 1) * HourMs)
        {
            yield return (start, Math.Min(to, ((start / HourMs) + 1) * HourMs));
        }
    }
}
