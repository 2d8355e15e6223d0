using IOFlow.Policies.Language;

namespace IOFlow.Policies.Performance;

/// <summary>Between accounts' names and their identities. An account is known once a stage has seen it open a file.</summary>
public sealed class UserDirectory
{
    private readonly Dictionary<string, string> _names;
    private readonly ILookup<string, string> _byPattern;

    public UserDirectory(PolicySet set, Census census)
    {
        _names = census.AccountNames.Where(seen => Identity.IsAccount(seen.Key)).ToDictionary();
        string[] patterns = [.. set.Selectors.SelectMany(each => each.Selector.Users)];
        IsOpenEnded = !patterns.All(IsExactSid);
        PatternIndex wildcards = new(patterns);
        _byPattern = (
            from account in _names
            from pattern in wildcards
                .CoveringAccount(account.Value)
                .Union(Identity.IsSid(account.Key) ? wildcards.CoveringAccount(account.Key) : [account.Key])
            select (pattern, account.Key)
        ).ToLookup(pair => pair.pattern, pair => pair.Key, StringComparer.OrdinalIgnoreCase);
    }

    /// <summary>Whether an account that appears later could match a selector.</summary>
    public bool IsOpenEnded { get; }

    public IEnumerable<string> All => _names.Keys;

    public bool HasSeen(string identity) => _names.ContainsKey(identity);

    public string NameOf(string identity) => _names.GetValueOrDefault(identity, identity);

    /// <summary>The identities of the accounts that a name, SID or wildcard from the policy set fits.</summary>
    public IEnumerable<string> Matching(string pattern) =>
        IsExactSid(pattern) ? [pattern.ToUpperInvariant()] : _byPattern[pattern];

    private static bool IsExactSid(string pattern) => Identity.IsSid(pattern) && !NamePattern.HasWildcard(pattern);
}
