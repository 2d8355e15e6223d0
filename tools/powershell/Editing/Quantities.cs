using System.Text.RegularExpressions;

namespace IOFlow.PowerShell;

/// <summary>Between parameters' numbers and a policy file's text. It reads only the units that the controller writes.</summary>
internal static class Quantities
{
    private static readonly string[] Sizes = ["B", "KB", "MB", "GB", "TB"];

    public static double Iops(JToken? map, string key) => Find(map, key, " IOPS");

    public static double Percent(JToken? map, string key) => Find(map, key, "%");

    public static ulong Bandwidth(JToken? map, string key) =>
        map.Texts(key).Where(text => UnitOf(text) == " B/s").Select(Bytes).FirstOrDefault();

    /// <summary>Of "8 KB" or "8 KB/s".</summary>
    public static ulong Bytes(string text) =>
        (ulong)NumberOf(text) << (10 * Array.IndexOf(Sizes, text.Split(' ', '/')[1]));

    public static TimeSpan? Duration(JToken? map, string key) =>
        map.Text(key) is { Length: > 0 } text
            ? TimeSpan.FromTicks(
                (long)NumberOf(text)
                    * UnitOf(text) switch
                    {
                        " us" => TimeSpan.TicksPerMillisecond / 1000,
                        " ms" => TimeSpan.TicksPerMillisecond,
                        " d" => TimeSpan.TicksPerDay,
                        _ => TimeSpan.TicksPerSecond,
                    }
            )
            : null;

    // A policy file refuses three decimals, which could be a thousands separator.
    public static string? Write(double? number, string unit) =>
        number is { } given
            ? Regex.Replace(given.ToString("0.#########", CultureInfo.InvariantCulture), @"\.\d{3}$", "${0}0") + unit
            : null;

    public static string? Write(TimeSpan? time) => Write((double?)time?.Ticks / TimeSpan.TicksPerSecond, " s");

    /// <summary>For a key that takes a rate in each unit. Replaces those that are given, and keeps the others.</summary>
    public static void SetRates(JObject map, string key, double? iops, ulong? bandwidth, double? percent = null)
    {
        string[] given = Rates(iops, bandwidth, percent);
        string[] rates =
        [
            .. map.Texts(key).Where(old => !given.Any(rate => UnitOf(rate) == UnitOf(old))),
            .. given.Where(rate => !IsZero(rate)),
        ];
        map.Remove(key);
        map.Put(key, rates.Length == 0 ? null : rates);
    }

    /// <summary>For a key that takes one rate. A zero removes only a rate in its own unit.</summary>
    /// <param name="what">The parameters, for the refusal of several.</param>
    public static void SetRate(
        JObject map,
        string key,
        string what,
        double? iops,
        ulong? bandwidth,
        double? percent = null
    )
    {
        string[] given = Rates(iops, bandwidth, percent);
        if (given.Count(rate => !IsZero(rate)) > 1)
        {
            throw Failure.BadInput($"Give only one of {what}.");
        }

        if (given.Any(rate => UnitOf(rate) == UnitOf(map.Text(key))))
        {
            map.Remove(key);
        }

        map.Put(key, given.FirstOrDefault(rate => !IsZero(rate)));
    }

    private static string[] Rates(double? iops, ulong? bandwidth, double? percent) =>
        [.. new[] { Write(iops, " IOPS"), Write(bandwidth, " B/s"), Write(percent, "%") }.OfType<string>()];

    private static bool IsZero(string rate) => rate == $"0{UnitOf(rate)}";

    private static string UnitOf(string text) =>
        text.EndsWith("B/s", StringComparison.Ordinal) ? " B/s" : Regex.Match(text, @"( \w+|%)$").Value;

    private static double NumberOf(string text) => double.Parse(text.Split(' ', '%')[0], CultureInfo.InvariantCulture);

    private static double Find(JToken? map, string key, string unit) =>
        map.Texts(key).Where(text => UnitOf(text) == unit).Select(NumberOf).FirstOrDefault();
}
