namespace IOFlow.Policies.Language;

/// <summary>Finds the wildcard patterns that cover a name, by their literal ends, without trying them all.</summary>
internal sealed class PatternIndex
{
    private readonly Dictionary<(string Start, string End), List<(string Pattern, string Literal)>> _byEnds = [];
    private readonly HashSet<(int Start, int End)> _lengths = [];

    /// <summary>Patterns with no wildcard are left out.</summary>
    public PatternIndex(IEnumerable<string> patterns)
    {
        foreach (string pattern in patterns.Where(NamePattern.HasWildcard).Distinct(StringComparer.OrdinalIgnoreCase))
        {
            string upper = pattern.ToUpperInvariant();
            string start = upper[..upper.AsSpan().IndexOfAny('*', '?')];
            string end = upper[(upper.AsSpan().LastIndexOfAny('*', '?') + 1)..].TrimStart('/');
            string literal = upper.Split('*', '?').MaxBy(part => part.Length)!.TrimStart('/');
            _lengths.Add((start.Length, end.Length));
            if (!_byEnds.TryAdd((start, end), [(pattern, literal)]))
            {
                _byEnds[(start, end)].Add((pattern, literal));
            }
        }
    }

    /// <summary>Characters compared so far.</summary>
    public long Work { get; private set; }

    /// <summary>
    /// The patterns for users that fit an account's name or SID, whether or not exact ones are in use. One with no
    /// domain is for the name alone, and only one that looks like a SID is for SIDs.
    /// </summary>
    public IEnumerable<string> CoveringAccount(string account)
    {
        string bare = account[(account.IndexOf('\\') + 1)..];
        return Identity.IsSid(account)
            ? Covering(account).Where(pattern => pattern == "*" || Identity.IsSid(pattern)).Append(account)
            : Covering(account)
                .Where(pattern => pattern.Contains('\\'))
                .Concat(Covering(bare))
                .Append(account)
                .Append(bare);
    }

    public IEnumerable<string> Covering(string name) => _lengths.Count == 0 ? [] : Search(name);

    private IEnumerable<string> Search(string name)
    {
        (string upper, bool isPlain) = (name.ToUpperInvariant(), !name.AsSpan().ContainsAny(@"*?/\"));
        foreach ((int start, int end) in _lengths)
        {
            Work += 1 + start + end;
            if (start + end > upper.Length || !_byEnds.TryGetValue((upper[..start], upper[^end..]), out var patterns))
            {
                continue;
            }

            foreach ((string pattern, string literal) in patterns)
            {
                bool possible = upper.Contains(literal, StringComparison.Ordinal);
                Work += possible ? (pattern.Length + 4L) * (name.Length + 4) : 4;
                bool onlyEnds = pattern.Length == start + end + 1 && pattern[start] == '*';
                if (possible && ((onlyEnds && isPlain) || NamePattern.Covers(pattern, name)))
                {
                    yield return pattern;
                }
            }
        }
    }
}
