namespace IOFlow.Policies.Language;

/// <summary>Removes the differences of spelling and order that do not change a policy set's meaning.</summary>
internal static class CanonicalForm
{
    public static PolicySet Of(PolicySet set) =>
        set with
        {
            Shares = [.. set.Shares.Select(Of).OrderBy(share => share.Name, StringComparer.Ordinal)],
            Vms =
            [
                .. set
                    .Vms.Select(vm => vm with { Name = vm.Name.ToLowerInvariant() })
                    .OrderBy(vm => vm.Name, StringComparer.Ordinal),
            ],
            Policies = [.. set.Policies.Select(Of)],
            Caps =
            [
                .. set
                    .Caps.Select(Of)
                    .OrderBy(cap => PolicyDocument.ToKey(PolicyDocument.Describe(cap)), StringComparer.Ordinal),
            ],
        };

    public static Share Of(Share share) =>
        new(
            share.Name.ToLowerInvariant(),
            share.Path is null ? null : NamePattern.NormalizePath(share.Path).ToLowerInvariant(),
            share.Capacity,
            share.Threshold
        )
        {
            Enforce = share.Enforce,
        };

    public static Policy Of(Policy policy) =>
        policy with
        {
            Match = Of(policy.Match),
            Parent = policy.Parent?.ToLowerInvariant(),
        };

    public static Cap Of(Cap cap) => cap with { Match = Of(cap.Match) };

    public static string KeyOf(IReadOnlyList<Selector> match) =>
        PolicyDocument.ToKey(PolicyDocument.Describe(Of(match)));

    private static Selector[] Of(IReadOnlyList<Selector> match)
    {
        Selector[] selectors =
        [
            .. match.Select(selector => new Selector(
                Of(selector.VmPatterns),
                Of(selector.Disks),
                Of(selector.Files),
                Of(selector.Shares),
                selector.Operations
            )
            {
                Users = Of(selector.Users),
                Hosts = Of(selector.HostPatterns),
                Network = selector.Network is { } network
                    ? new(Sorted(network.From), Sorted(network.To), Sorted(network.Ports), Sorted(network.Protocols))
                    : null,
            }),
        ];
        return selectors.Length < 2
            ? selectors
            :
            [
                .. selectors
                    .GroupBy(selector => PolicyDocument.ToKey(PolicyDocument.Describe([selector])))
                    .OrderBy(same => same.Key, StringComparer.Ordinal)
                    .Select(same => same.First()),
            ];
    }

    private static T[] Sorted<T>(IEnumerable<T> items) =>
        [.. items.Distinct().OrderBy(item => $"{item}", StringComparer.Ordinal)];

    private static string[] Of(IEnumerable<string> names) =>
        [.. names.Select(name => name.ToLowerInvariant()).Distinct().Order(StringComparer.Ordinal)];
}
