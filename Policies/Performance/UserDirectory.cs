using IOFlow.Policies.Language;

namespace IOFlow.Policies.Performance;

/// <summary>Between accounts' names and their identities. An account is known once a stage has seen it open a file.</summary>
public sealed class UserDirectory
{
    private readonly IReadOnlyDictionary<string, string> _names;
    private readonly PatternIndex _wildcards;
    private readonly HashSet<string> _exact;
    private readonly ILookup<string, string> _byPattern;

    public UserDirectory(PolicySet set, Census census)
    {
        _names = census.AccountNames;
        string[] patterns = [.. set.Selectors.SelectMany(each => each.Selector.Users)];
        IsOpenEnded = !patterns.All(IsExactSid);
        _wildcards = new PatternIndex(patterns);
        _exact = new HashSet<string>(patterns, StringComparer.OrdinalIgnoreCase);
        _byPattern = (
            from account in _names
            where Identity.IsAccount(account.Key)
            from pattern in PatternsFor(account.Key, account.Value)
            select (pattern, account.Key)
        ).ToLookup(pair => pair.pattern, pair => pair.Key, StringComparer.OrdinalIgnoreCase);
    }

    /// <summary>Whether an account that appears later could match a selector.</summary>
    public bool IsOpenEnded { get; }

    public IEnumerable<string> All => _names.Keys.Where(Identity.IsAccount);

    public bool HasSeen(string identity) => _names.ContainsKey(identity);

    public string NameOf(string identity) => _names.GetValueOrDefault(identity, identity);

    /// <summary>The identities of the accounts that a name, SID or wildcard from the policy set fits.</summary>
    public IEnumerable<string> Matching(string pattern) =>
        IsExactSid(pattern) ? [pattern.ToUpperInvariant()] : _byPattern[pattern];

    /// <summary>Whether a selector fits an account of this name.</summary>
    public bool IsSelected(string identity, string name) => PatternsFor(identity, name).Any(_exact.Contains);

    private IEnumerable<string> PatternsFor(string identity, string name) =>
        _wildcards
            .CoveringAccount(name)
            .Union(Identity.IsSid(identity) ? _wildcards.CoveringAccount(identity) : [identity]);

    private static bool IsExactSid(string pattern) => Identity.IsSid(pattern) && !NamePattern.HasWildcard(pattern);
}
