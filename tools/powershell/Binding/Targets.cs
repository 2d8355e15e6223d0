namespace IOFlow.PowerShell;

/// <summary>What a cmdlet is to change. A name that nothing has stops the whole change.</summary>
internal static class Targets
{
    /// <param name="piped">Whole names, and never patterns.</param>
    public static T[] Among<T>(
        string kind,
        IEnumerable<T> items,
        Func<T, string> name,
        string[]? patterns,
        IEnumerable<string> piped
    )
    {
        T[] all = [.. items];
        HashSet<string> existing = new(all.Select(name), Names.Comparer);
        string[] whole = [.. piped.Select(one => existing.Contains(one) ? one : throw Failure.Missing(kind, one))];
        return Names.Pick(all, name, [.. patterns ?? [], .. whole], absent => throw Failure.Missing(kind, absent));
    }

    /// <summary>A piped policy is known by its id, so it is found even if it has been renamed since.</summary>
    public static JObject[] Policies(Document document, string[]? names, Guid[]? ids, IEnumerable<PSObject> piped)
    {
        JObject[] all = [.. document.Policies.Cast<JObject>()];
        ILookup<bool, PSObject> isPolicy = piped.ToLookup(Piped.Is<Policy>);
        IEnumerable<string> wanted = (ids ?? [])
            .Select(id => $"{id}")
            .Concat(isPolicy[true].Select(policy => policy.Text("PolicyId")!));
        HashSet<JObject> found =
        [
            .. Among("policy", all, policy => policy.Text("name"), names, isPolicy[false].Select(Piped.NameOf<Policy>)),
            .. Among("policy with the id", all, policy => policy.Text("id"), null, wanted),
        ];
        return [.. all.Where(found.Contains)];
    }
}
