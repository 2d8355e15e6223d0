using System.Text.RegularExpressions;

namespace IOFlow.PowerShell;

/// <summary>Names ignore letter case. As in a policy file, only * and ? are wildcards, so brackets are text.</summary>
internal static class Names
{
    public static StringComparer Comparer => StringComparer.OrdinalIgnoreCase;

    public static bool Same(string? one, string? other) => Comparer.Equals(one, other);

    public static bool HasWildcard(string text) => text.IndexOfAny(['*', '?']) >= 0;

    public static bool Fits(string pattern, string name) =>
        HasWildcard(pattern)
            ? Regex.IsMatch(
                name,
                $@"^{Regex.Escape(pattern).Replace(@"\*", ".*").Replace(@"\?", ".")}\z",
                RegexOptions.IgnoreCase | RegexOptions.CultureInvariant | RegexOptions.Singleline
            )
            : Same(pattern, name);

    /// <summary>A filter that was not given passes everything.</summary>
    public static bool Pass(string[]? patterns, string name) => patterns?.Any(pattern => Fits(pattern, name)) ?? true;

    /// <summary>The items that the patterns fit, in their own order. An item's whole name means that item alone.</summary>
    /// <param name="missing">Called with each name, other than a wildcard, that no item has.</param>
    public static T[] Pick<T>(IEnumerable<T> items, Func<T, string> name, string[] patterns, Action<string> missing)
    {
        T[] all = [.. items];
        HashSet<string> existing = new(all.Select(name), Comparer);
        HashSet<string> exact = new(patterns.Where(existing.Contains), Comparer);
        string[] others = [.. patterns.Except(exact, Comparer)];
        foreach (string absent in others.Where(pattern => !HasWildcard(pattern)))
        {
            missing(absent);
        }

        return [.. all.Where(item => exact.Contains(name(item)) || Pass(others, name(item)))];
    }
}
