using System.Buffers;
using System.Globalization;
using System.Text;
using System.Text.Encodings.Web;
using System.Text.Json;
using System.Text.Json.Nodes;
using System.Text.RegularExpressions;
using YamlDotNet.Core;
using YamlDotNet.Core.Events;

namespace IOFlow.Policies.Language;

/// <summary>Writes a policy set as a file that reads back the same. Defaults are left out.</summary>
public static partial class PolicyDocument
{
    private static readonly JsonSerializerOptions Compact = new()
    {
        Encoder = JavaScriptEncoder.UnsafeRelaxedJsonEscaping,
    };
    private static readonly JsonSerializerOptions Indented = new(Compact) { WriteIndented = true };

    /// <summary>In the user's spelling and order.</summary>
    public static string ToYaml(PolicySet set)
    {
        using StringWriter text = new(CultureInfo.InvariantCulture) { NewLine = "\n" };
        Emitter emitter = new(text, EmitterSettings.Default.WithIndentedSequences().WithNewLine("\n"));
        emitter.Emit(new StreamStart());
        emitter.Emit(new DocumentStart());
        Emit(emitter, Describe(set), depth: 0, inline: false);
        emitter.Emit(new DocumentEnd(isImplicit: true));
        emitter.Emit(new StreamEnd());
        return text.ToString();
    }

    /// <summary>In the user's spelling and order.</summary>
    public static string ToJson(PolicySet set) => Describe(set).ToJsonString(Indented);

    /// <summary>Policy by policy, since a tree of thousands would outlive several collections.</summary>
    public static string ToCompactJson(PolicySet set)
    {
        ArrayBufferWriter<byte> bytes = new();
        using (Utf8JsonWriter writer = new(bytes, new() { Encoder = Compact.Encoder }))
        {
            writer.WriteStartObject();
            foreach ((string key, JsonNode? value) in Describe(set with { Policies = [] }))
            {
                writer.WritePropertyName(key);
                if (key == "policies")
                {
                    writer.WriteStartArray();
                    foreach (Policy policy in set.Policies)
                    {
                        Describe(policy).WriteTo(writer);
                    }

                    writer.WriteEndArray();
                }
                else
                {
                    value!.WriteTo(writer);
                }
            }

            writer.WriteEndObject();
        }

        return Encoding.UTF8.GetString(bytes.WrittenSpan);
    }

    /// <summary>The same text for the same meaning: ranges written out, and names sorted and in lower case.</summary>
    public static string ToCanonicalJson(PolicySet set) => ToJson(CanonicalForm.Of(set));

    internal static string ToLine(JsonNode? node) =>
        node switch
        {
            null => "none",
            JsonObject map => $"{{{string.Join(", ", map.Select(entry => $"{entry.Key}: {ToLine(entry.Value)}"))}}}",
            JsonArray list => $"[{string.Join(", ", list.Select(ToLine))}]",
            _ => node.ToString(),
        };

    internal static string ToKey(JsonNode? node) => node?.ToJsonString(Compact) ?? "";

    internal static JsonObject DescribeSettings(PolicySet set) =>
        Map(
            ("version", 1),
            ("mode", set.OnlyObserves ? "observe" : null),
            ("normalization", set.NormalizationBytes == 0 ? "none" : Units.FormatSize(set.NormalizationBytes)),
            ("spare", Describe(set.Spare)),
            ("congestion", set.Congestion == Congestion.Default ? null : Describe(set.Congestion)),
            ("promotion", set.Promotion == Promotion.Default ? null : Describe(set.Promotion)),
            ("retention", set.Retention == PolicySet.DefaultRetention ? null : Units.FormatDuration(set.Retention))
        );

    internal static JsonObject Describe(Share share) =>
        Map(
            ("path", share.Path),
            ("capacity", Describe(share.Capacity)),
            ("threshold", share.Threshold is { } time ? Units.FormatExactly(time) : null),
            ("enforce", Describe(share.Enforce))
        );

    internal static JsonObject Describe(Vm vm) => Map(("uid", vm.Uid), ("id", vm.Id?.ToString()));

    internal static JsonObject Describe(Policy policy) =>
        Map(
            ("name", policy.Name),
            ("id", policy.Id?.ToString()),
            ("parent", policy.Parent),
            ("match", Describe(policy.Match)),
            ("per", policy.Per == Per.Policy ? null : policy.Per.ToString().ToLowerInvariant()),
            ("min", policy is { Min: { } min, Gears: null } ? Units.FormatExactly(min) : null),
            ("max", Describe(policy.Max)),
            (
                "gears",
                policy.Gears is { } gears
                    ? Map(("base", Units.FormatExactly(gears.Base)), ("count", gears.Count))
                    : null
            ),
            (
                "burst",
                policy.Burst is { } burst
                    ? Map(("rate", Units.FormatExactly(burst.Rate)), ("for", Units.FormatDuration(burst.For)))
                    : null
            ),
            ("weight", policy.Weight == Policy.DefaultWeight ? null : policy.Weight),
            (
                "priority",
                policy.Priority switch
                {
                    Policy.NormalPriority => policy.SetsPriority ? "normal" : (JsonNode?)null,
                    Policy.LowPriority => "low",
                    Policy.HighPriority => "high",
                    _ => policy.Priority,
                }
            ),
            ("latency", policy.Latency is { } target ? Units.FormatExactly(target) : null),
            ("mark", Describe(policy.Mark)),
            ("spare", policy.Spare is { } spare ? Describe(spare) : null),
            ("enforce", Describe(policy.Enforce)),
            ("route", OneOrList([.. policy.Route])),
            ("unscanned", policy.AllowsUnscanned ? "allow" : null)
        );

    internal static JsonObject Describe(Cap cap) =>
        Map(
            ("match", Describe(cap.Match)),
            ("max", Describe(cap.Max) ?? 0),
            (
                "expires",
                cap.Expires?.UtcDateTime.ToString("yyyy-MM-dd'T'HH:mm:ss.FFFFFFF'Z'", CultureInfo.InvariantCulture)
            )
        );

    internal static JsonNode? Describe(IReadOnlyList<Selector> match) =>
        OneOrList([
            .. match.Select(selector =>
                Map(
                    ("vms", List(selector.Vms)),
                    ("users", List(selector.Users)),
                    ("hosts", List(selector.Hosts)),
                    ("disks", List(selector.Disks)),
                    ("files", List(selector.Files)),
                    ("shares", List(selector.Shares)),
                    ("network", Describe(selector.Network)),
                    (
                        "operations",
                        selector.Operations == Operations.Default ? null : List(OperationNames(selector.Operations))
                    )
                )
            ),
        ]);

    private static JsonObject Describe(PolicySet set)
    {
        JsonObject file = DescribeSettings(set);
        file["shares"] = Map([.. set.Shares.Select(share => (share.Name, Describe(share)))]);
        file["vms"] = Map([.. set.Vms.Select(vm => (vm.Name, Describe(vm)))]);
        file["policies"] = new JsonArray([.. set.Policies.Select(Describe)]);
        file["caps"] = new JsonArray([.. set.Caps.Select(Describe)]);
        return file;
    }

    private static JsonObject Describe(Congestion congestion) =>
        Map(
            ("factor", congestion.Factor),
            ("mark", Describe(congestion.Mark)),
            ("directions", congestion.MarksBothDirections ? "both" : "small")
        );

    private static JsonObject Describe(Promotion promotion) =>
        Map(
            ("order", promotion.FairnessFirst ? "fairness-first" : "efficiency-first"),
            ("below", Units.Format(new Rate(Currency.DeviceNanoseconds, promotion.Utilization * Rates.WholeDevice)))
        );

    private static JsonObject? Describe(Mark? mark) =>
        mark is null ? null : Map(("dscp", mark.Dscp), ("pcp", mark.Pcp));

    private static JsonObject? Describe(NetworkMatch? network)
    {
        static JsonArray? Texts<T>(IEnumerable<T> items) =>
            List([.. items.Select(item => $"{item}".ToLowerInvariant())]);
        return network is null
            ? null
            : Map(
                ("from", Texts(network.From)),
                ("to", Texts(network.To)),
                ("ports", Texts(network.Ports)),
                ("protocols", Texts(network.Protocols))
            );
    }

    private static string? Describe(Enforce where) =>
        where == Enforce.Auto ? null : where.ToString().ToLowerInvariant();

    private static string Describe(SpareRule spare) => spare == SpareRule.ByMin ? "by-min" : "by-weight";

    private static JsonNode? Describe(Rates rates) => OneOrList([.. rates.NonZero().Select(Units.FormatExactly)]);

    private static string[] OperationNames(Operations operations) =>
        [
            .. new[] { Operations.Read, Operations.Write, Operations.Create }
                .Where(operation => operations.HasFlag(operation))
                .Select(operation => operation.ToString().ToLowerInvariant()),
        ];

    private static JsonNode? OneOrList(JsonNode?[] items) =>
        items.Length > 1 ? new JsonArray(items) : items.FirstOrDefault();

    private static JsonArray? List(IReadOnlyList<string> items) => items.Count == 0 ? null : new JsonArray([.. items]);

    private static JsonObject Map(params (string Key, JsonNode? Value)[] entries)
    {
        JsonObject map = [];
        foreach ((string key, JsonNode? value) in entries)
        {
            if (value is not null)
            {
                map.Add(key, value);
            }
        }

        return map;
    }

    private static void Emit(Emitter emitter, JsonNode? node, int depth, bool inline)
    {
        if (node is JsonObject map)
        {
            emitter.Emit(new MappingStart(default, default, true, inline ? MappingStyle.Flow : MappingStyle.Block));
            foreach ((string key, JsonNode? value) in map)
            {
                Emit(emitter, key, depth, inline);
                Emit(emitter, value, depth + 1, inline: depth > 0);
            }

            emitter.Emit(new MappingEnd());
        }
        else if (node is JsonArray list)
        {
            emitter.Emit(new SequenceStart(default, default, true, inline ? SequenceStyle.Flow : SequenceStyle.Block));
            foreach (JsonNode? item in list)
            {
                Emit(emitter, item, depth + 1, inline);
            }

            emitter.Emit(new SequenceEnd());
        }
        else
        {
            string text = node!.ToString();
            emitter.Emit(
                new Scalar(
                    default,
                    default,
                    text,
                    SafeUnquoted().IsMatch(text) ? ScalarStyle.Any : ScalarStyle.SingleQuoted,
                    true,
                    true
                )
            );
        }
    }

    [GeneratedRegex("^(?!null$)[a-z0-9][a-z0-9 ./_:%-]*$", RegexOptions.IgnoreCase)]
    private static partial Regex SafeUnquoted();
}
