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

    /// <summary>The text's index among the choices, whatever its case.</summary>
    /// <param name="complaint">Goes before the text if it is none of them.</param>
    public static int Choose(string text, string complaint, string[] choices) =>
        Array.FindIndex(choices, choice => choice.Equals(text, StringComparison.OrdinalIgnoreCase))
            is >= 0
                and var index
            ? index
            : throw new ProblemException($"{complaint} '{text}'; {For(text, choices)}");
}
