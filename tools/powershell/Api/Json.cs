using Newtonsoft.Json;

namespace IOFlow.PowerShell;

/// <summary>Reads replies and policy sets, both of which leave out what has its default value.</summary>
internal static class Json
{
    /// <summary>A name that looks like a date stays text.</summary>
    public static JToken Parse(string text)
    {
        using JsonTextReader reader = new(new StringReader(text)) { DateParseHandling = DateParseHandling.None };
        return JToken.Load(reader);
    }

    public static string ToLine(this JToken value) => value.ToString(Formatting.None);

    public static string Text(this JToken? map, string key) => (string?)map?[key] ?? "";

    public static double Number(this JToken? map, string key) => (double?)map?[key] ?? 0;

    public static long Whole(this JToken? map, string key) => (long?)map?[key] ?? 0;

    public static bool Flag(this JToken? map, string key) => (bool?)map?[key] ?? false;

    /// <summary>A single value counts as a list of one.</summary>
    public static JToken[] Items(this JToken? map, string key) =>
        map?[key] switch
        {
            null or { Type: JTokenType.Null } => [],
            JArray list => [.. list],
            JToken one => [one],
        };

    public static string[] Texts(this JToken? map, string key) =>
        [.. map.Items(key).Select(item => item is JValue ? (string?)item ?? "" : item.ToLine())];

    public static JProperty[] Entries(this JToken? map, string key) =>
        map?[key] is JObject entries ? [.. entries.Properties()] : [];

    /// <summary>The map that has this name in any letter case, which is added if there is none.</summary>
    public static JObject Entry(this JObject map, string name) =>
        (JObject)(map.GetValue(name, StringComparison.OrdinalIgnoreCase) ?? (map[name] = new JObject()));

    /// <summary>In local time, as PowerShell's own times are.</summary>
    public static DateTime? Time(this JToken map, string key) =>
        map.Text(key) is { Length: > 0 } text
            ? DateTimeOffset.Parse(text, CultureInfo.InvariantCulture).LocalDateTime
            : null;

    /// <summary>Sets a key, of a map within a map if there are two. A null value changes nothing.</summary>
    public static void Put(this JObject map, string key, object? value, string? within = null)
    {
        if (value is not null)
        {
            (within is null ? map : map[within] ??= new JObject())[key] = value is string[] list
                ? new JArray(list.ToList())
                : new JValue(value);
        }
    }
}
