using System.Text.RegularExpressions;
using IOFlow.Policies.Language;

namespace IOFlow.Policies.Import;

/// <summary>Hands out names that a policy file takes, each once.</summary>
/// <param name="wanted">All that will be asked for, so that no name made up here takes one of them.</param>
internal sealed partial class UniqueNames(IEnumerable<string> wanted)
{
    private const int SuffixRoom = 32;

    private readonly HashSet<string> _wanted = new(wanted.Select(Clean), StringComparer.OrdinalIgnoreCase);
    private readonly HashSet<string> _taken = new(StringComparer.OrdinalIgnoreCase);
    private int _serial = 1;

    /// <summary>The first to ask for a name keeps it. Later ones get the start of their id, or a number.</summary>
    public string Take(string name, Guid? id)
    {
        string clean = Clean(name) is { Length: > 0 } text ? text : $"{id}";
        string unique = clean;
        for (
            string? suffix = id?.ToString()[..8];
            (unique != clean && _wanted.Contains(unique)) || !_taken.Add(unique);
            suffix = null
        )
        {
            unique = $"{clean} ({suffix ?? $"{++_serial}"})";
        }

        return unique;
    }

    private static string Clean(string name) =>
        Invisible().Replace(string.Concat(name.EnumerateRunes().Take(Limits.TextLength / 2 - SuffixRoom)), " ").Trim();

    [GeneratedRegex(@"[\p{Cc}\p{Zl}\p{Zp}\u00A0\u200B\uFEFF\uFFFD-\uFFFF]+")]
    private static partial Regex Invisible();
}
