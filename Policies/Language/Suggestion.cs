using Quickenshtein;

namespace IOFlow.Policies.Language;

internal static class Suggestion
{
    /// <summary>The end of an error message: the nearest choice if one is near, or else all of them.</summary>
    public static string For(string typed, IReadOnlyCollection<string> choices)
    {
        string lower = typed.ToLowerInvariant();
        (string choice, int distance) = choices
            .Select(each => (each, Distance(lower, each.ToLowerInvariant())))
            .MinBy(pair => pair.Item2);
        return distance <= (typed.Length <= 3 ? 1 : 2)
            ? $"did you mean '{choice}'?"
            : $"expected one of: {string.Join(", ", choices)}";
    }

    // Swapped letters and a longer or shorter form ("maximum", "MB") count as one slip.
    private static int Distance(string typed, string choice) =>
        typed.StartsWith(choice, StringComparison.Ordinal)
        || choice.StartsWith(typed, StringComparison.Ordinal)
        || typed.Order().SequenceEqual(choice.Order())
            ? 1
            : Levenshtein.GetDistance(typed, choice);
}
