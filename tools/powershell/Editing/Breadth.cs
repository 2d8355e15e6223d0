using System.Text.RegularExpressions;

namespace IOFlow.PowerShell;

/// <summary>
/// Chooses a new policy's place, since the first policy that fits wins. It judges by the matches' text alone; the
/// controller refuses an order in which any policy could never match.
/// </summary>
internal static class Breadth
{
    private static readonly string[] KeysThatClaimNothing = ["name", "id", "match", "route", "unscanned"];
    private static readonly string[] DefaultOperations = ["read", "write"];
    private static readonly Regex Range = new(@"^(.*?)([0-9]{1,15}) ?\.\. ?\1?([0-9]{1,15})(.*)$");

    /// <summary>Ahead of the first policy that would take some of its requests, and that it does not cover in turn.</summary>
    public static void Insert(JArray policies, JToken policy)
    {
        JToken? broader = policies.FirstOrDefault(other => TakesFrom(other, policy) && !Covers(policy, other));
        policies.Insert(broader is null ? policies.Count : policies.IndexOf(broader), policy);
    }

    /// <summary>For policies that have their first match. Until then nothing could be said of their place.</summary>
    public static void Move(JArray policies, IEnumerable<JToken> moved)
    {
        foreach (JToken policy in moved)
        {
            policy.Remove();
            Insert(policies, policy);
        }
    }

    /// <summary>Whether it fits all that the other names for at least one VM, disk or the like.</summary>
    public static bool TakesFrom(JToken policy, JToken other) =>
        Claims(policy).Any(wide => Claims(other).Any(narrow => Fits(wide, narrow, wholly: false)));

    private static bool Covers(JToken policy, JToken other) =>
        Claims(other).All(narrow => Claims(policy).Any(wide => Fits(wide, narrow, wholly: true)));

    private static JToken[] Claims(JToken policy) =>
        policy["route"] is not null && policy.Children<JProperty>().All(key => KeysThatClaimNothing.Contains(key.Name))
            ? []
            : policy.Items("match");

    private static bool Fits(JToken wide, JToken narrow, bool wholly)
    {
        static bool NamesWho(JToken one) => (one["vms"] ?? one["users"]) is not null;
        static string[] Values(JToken one, string key) =>
            key == "operations" && one[key] is null ? DefaultOperations : one.Texts(key);
        bool KeyFits(string key)
        {
            if (wide[key] is JObject inner)
            {
                return narrow[key] is JObject others && Fits(inner, others, wholly);
            }

            // A policy for a whole share or host is broader than one for a VM, which may well be there.
            if (!wholly && key is "shares" or "hosts" && narrow[key] is null && NamesWho(narrow) && !NamesWho(wide))
            {
                return true;
            }

            string[] names = [.. Values(narrow, key).DefaultIfEmpty("**")];
            bool IsCovered(string name) => Values(wide, key).Any(pattern => Covers(pattern, name));
            return wholly ? names.All(IsCovered) : names.Any(IsCovered);
        }

        return (wide["network"] is null) == (narrow["network"] is null)
            && wide.Children<JProperty>().Select(key => key.Name).Append("operations").All(KeyFits);
    }

    private static bool Covers(string pattern, string name)
    {
        (pattern, name) = (Fold(pattern), Fold(name));
        if (Range.Match(name) is { Success: true, Groups: var ends })
        {
            return Covers(pattern, $"{ends[1]}{ends[2]}{ends[4]}")
                && Covers(pattern, $"{ends[1]}{ends[3].Value.PadLeft(ends[2].Length, '0')}{ends[4]}");
        }

        if (Range.Match(pattern) is not { Success: true, Groups: var range })
        {
            return Names.Fits(pattern, name);
        }

        static long Number(Group digits) => long.Parse(digits.Value, CultureInfo.InvariantCulture);
        Match member = Regex.Match(
            name,
            $"^{Regex.Escape(range[1].Value)}([0-9]{{1,15}}){Regex.Escape(range[4].Value)}$"
        );
        return member.Success
            && Number(member.Groups[1]) >= Number(range[2])
            && Number(member.Groups[1]) <= Number(range[3]);
    }

    public static string Fold(string text) => text.Replace('\\', '/').ToUpperInvariant();
}
