namespace IOFlow.Policies.Language;

/// <summary>Wildcards, with the meaning that a stage gives them (drivers/core/src/names.h).</summary>
public static class NamePattern
{
    // Neither can occur in a name, since control characters are refused.
    private const char AnyText = '\u0001';
    private const char AnyFolders = '\u0002';

    public static bool HasWildcard(string pattern) => pattern.AsSpan().ContainsAny('*', '?');

    public static bool MatchesShare(string pattern, string name, string? path) =>
        pattern == "*" || NamesOfShare(name, path).Any(alias => Covers(pattern, alias));

    /// <summary>A share goes by its name, by its path, and by the last part of a UNC path.</summary>
    public static IEnumerable<string> NamesOfShare(string name, string? path)
    {
        foreach (string text in new[] { name, path }.OfType<string>().Select(NormalizePath))
        {
            yield return text;
            if (UncPath.Parse(text) is not null)
            {
                yield return text[(text.LastIndexOf('/') + 1)..];
            }
        }
    }

    /// <summary>Forward slashes, none at the end, and a UNC path's server by its first label.</summary>
    public static string NormalizePath(string path) =>
        UncPath.Parse(path)?.Canonical.ToString() ?? path.Replace('\\', '/').TrimEnd('/');

    public static bool SamePath(string a, string b) =>
        NormalizePath(a).Equals(NormalizePath(b), StringComparison.OrdinalIgnoreCase);

    /// <summary>Whether <paramref name="wide"/> matches all that <paramref name="narrow"/>, a name or pattern, does.</summary>
    public static bool Covers(string wide, string narrow)
    {
        if (!HasWildcard(wide))
        {
            return wide.Equals(narrow, StringComparison.OrdinalIgnoreCase);
        }

        // reached[i]: the tokens of the wide pattern so far can stand for the first i tokens of the narrow one.
        string tokens = Tokenize(narrow);
        Span<bool> reached = new bool[tokens.Length + 1];
        reached[0] = true;
        foreach (char token in Tokenize(wide))
        {
            if (token is '*' or AnyText or AnyFolders)
            {
                Spread(reached, token, tokens);
                continue;
            }

            for (int i = tokens.Length; i > 0; i--)
            {
                char other = tokens[i - 1];
                reached[i] = reached[i - 1] && (token == '?' ? other != '*' && StaysInFolder(other) : token == other);
            }

            reached[0] = false;
        }

        return reached[^1];
    }

    private static void Spread(Span<bool> reached, char wildcard, string tokens)
    {
        bool running = false;
        for (int i = 0; i < tokens.Length; i++)
        {
            running = (running || reached[i]) && (wildcard != '*' || StaysInFolder(tokens[i]));
            reached[i + 1] |= running && (wildcard != AnyFolders || tokens[i] is '/' or AnyFolders);
        }
    }

    private static bool StaysInFolder(char token) => token is not ('/' or AnyText or AnyFolders);

    private static string Tokenize(string pattern)
    {
        string upper = pattern.ToUpperInvariant();
        if (!upper.Contains("**", StringComparison.Ordinal))
        {
            return upper;
        }

        string[] steps = upper.Split('/');
        return string.Concat(
                steps.Select(
                    (step, i) =>
                        i == steps.Length - 1 ? step
                        : step == "**" ? $"{AnyFolders}"
                        : $"{step}/"
                )
            )
            .Replace("**", $"{AnyText}");
    }
}
