using System.Collections;

namespace IOFlow.PowerShell;

/// <summary>A policy's or a cap's match: as hash tables, as text, and compared.</summary>
internal static class Matches
{
    public static JObject FromTable(IDictionary table) =>
        new(table.Keys.Cast<object>().Select(key => new JProperty($"{key}".ToLowerInvariant(), FromValue(table[key]))));

    public static Hashtable[] ToTables(JToken owner) => [.. owner.Items("match").Select(ToTable)];

    public static string[] VmsOf(JToken owner) =>
        [.. owner.Items("match").SelectMany(one => one.Texts("vms")).Distinct(Names.Comparer)];

    public static string Describe(JToken owner) =>
        string.Join(" or ", owner.Items("match").Select(one => one.HasValues ? DescribeKeys(one) : "everything"));

    /// <summary>Whatever their order, letter case and slashes.</summary>
    public static bool Same(JToken owner, JToken other) => KeyOf(owner) == KeyOf(other);

    /// <summary>With the same match, and both temporary or both permanent.</summary>
    public static bool SameCap(JToken cap, JToken other) =>
        (cap["expires"] is null) == (other["expires"] is null) && Same(cap, other);

    /// <summary>Joins the alternatives that differ only in one key's values.</summary>
    public static JArray Join(IEnumerable<JToken> alternatives, string key = "vms") =>
        new(
            alternatives
                .GroupBy(one => (one[key] is null, KeyOfMap(one, except: key)))
                .Select(alike =>
                {
                    JObject joined = (JObject)alike.First().DeepClone();
                    string[] values = [.. alike.SelectMany(one => one.Texts(key)).Distinct(Names.Comparer)];
                    joined.Put(key, joined[key] is null ? null : values);
                    return joined;
                })
        );

    private static JToken FromValue(object? value) =>
        (value is PSObject wrapped ? wrapped.BaseObject : value) switch
        {
            IDictionary table => FromTable(table),
            string text => new JArray(text),
            IEnumerable list => new JArray(list.Cast<object>().Select(LanguagePrimitives.ConvertTo<string>)),
            null => new JArray(),
            _ => new JArray(LanguagePrimitives.ConvertTo<string>(value)),
        };

    private static Hashtable ToTable(JToken map)
    {
        Hashtable table = new(Names.Comparer);
        foreach (JProperty key in map.Children<JProperty>())
        {
            table[key.Name] = key.Value is JObject ? ToTable(key.Value) : map.Texts(key.Name);
        }

        return table;
    }

    private static string DescribeKeys(JToken map) =>
        string.Join(
            "; ",
            map.Children<JProperty>()
                .Select(key =>
                    $"{key.Name}: {(key.Value is JObject ? $"{{{DescribeKeys(key.Value)}}}" : string.Join(", ", map.Texts(key.Name)))}"
                )
        );

    private static string KeyOf(JToken owner) => Sorted(Join(owner.Items("match")).Select(one => KeyOfMap(one)));

    private static string KeyOfMap(JToken map, string? except = null) =>
        Sorted(
            map.Children<JProperty>()
                .Where(key => key.Name != except)
                .Select(key =>
                    key.Name
                    + (key.Value is JObject ? KeyOfMap(key.Value) : Sorted(map.Texts(key.Name).Select(Breadth.Fold)))
                )
        );

    private static string Sorted(IEnumerable<string> texts) =>
        new JArray(texts.Distinct().OrderBy(text => text, StringComparer.Ordinal)).ToLine();
}
