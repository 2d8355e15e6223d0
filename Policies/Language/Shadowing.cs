namespace IOFlow.Policies.Language;

/// <summary>Finds policies that can never match, because earlier ones claim every request that they name.</summary>
internal sealed class Shadowing
{
    private static readonly Operations[] EachOperation = [Operations.Read, Operations.Write, Operations.Create];

    private readonly Dimension _vms;
    private readonly Dimension _shares;
    private readonly Dimension _disks;
    private readonly Dimension _files;
    private readonly Dictionary<(int Vm, int Share, int Disk, int File, Operations Operation), Policy> _claims = [];
    private readonly Dictionary<string, string> _namesByPath = new(StringComparer.OrdinalIgnoreCase);
    private long _lookups;

    private Shadowing(Selector[] selectors, IReadOnlyList<Share> declared)
    {
        foreach (Share share in declared.Where(share => share.Path is not null))
        {
            _namesByPath[NamePattern.NormalizePath(share.Path!)] = share.Name;
        }

        _vms = new Dimension(selectors.SelectMany(selector => selector.VmPatterns), everything: null);
        _shares = new Dimension(selectors.SelectMany(SharesOf), "*");
        _disks = new Dimension(selectors.SelectMany(selector => selector.Disks), "*");
        _files = new Dimension(selectors.SelectMany(selector => selector.Files), "**");
    }

    private bool IsExhausted =>
        (10 * _lookups) + _vms.Work + _shares.Work + _disks.Work + _files.Work > Limits.WildcardWork;

    public static void Check(PolicySet set, ProblemList problems)
    {
        Shadowing search = new([.. set.Policies.SelectMany(policy => policy.Match)], set.Shares);
        foreach (Policy policy in set.Policies.Where(policy => policy.Match.Count > 0))
        {
            if (search.IsExhausted)
            {
                problems.Warn(
                    policy.Position,
                    "so many wildcards overlap that the search for shadowed policies is past the limit of its work, and stops here"
                );
                return;
            }

            if (search.Claim(policy) is { } earlier)
            {
                string names = string.Join(
                    ", ",
                    earlier.Take(3).Select(other => $"'{other.Name}' (line {other.Position.Line})")
                );
                problems.Error(
                    policy.Position,
                    $"'{policy.Name}' can never match: its requests go to {names}{(earlier.Count > 3 ? " and others" : "")}; the first policy that fits wins, so move it up"
                );
            }
        }
    }

    private IEnumerable<string> SharesOf(Selector selector) =>
        selector.Shares.Select(share => _namesByPath.GetValueOrDefault(share, share));

    /// <summary>Records what the policy claims. Returns those that shadow it, or null if any request is its own.</summary>
    private HashSet<Policy>? Claim(Policy policy)
    {
        HashSet<Policy>? earlier = new(ReferenceEqualityComparer.Instance);
        foreach (Selector selector in policy.Match)
        {
            IEnumerable<(int, int, int, int, Operations)> requests =
                from vm in _vms.Ids(selector.VmPatterns)
                from share in _shares.Ids(SharesOf(selector))
                from disk in _disks.Ids(selector.Disks)
                from file in _files.Ids(selector.Files)
                from operation in EachOperation
                where selector.Operations.HasFlag(operation)
                select (vm, share, disk, file, operation);
            foreach ((int, int, int, int, Operations) request in requests)
            {
                if (earlier is not null && Owner(request) is { } owner)
                {
                    earlier.Add(owner);
                    continue;
                }

                earlier = null;
                _claims.TryAdd(request, policy);
            }
        }

        return earlier;
    }

    private Policy? Owner((int Vm, int Share, int Disk, int File, Operations Operation) request)
    {
        (int[] vms, int[] shares, int[] disks, int[] files) = (
            _vms.Wider(request.Vm),
            _shares.Wider(request.Share),
            _disks.Wider(request.Disk),
            _files.Wider(request.File)
        );
        _lookups += (long)vms.Length * shares.Length * disks.Length * files.Length;
        if (IsExhausted)
        {
            return null;
        }

        return (
            from vm in vms
            from share in shares
            from disk in disks
            from file in files
            select _claims.GetValueOrDefault((vm, share, disk, file, request.Operation))
        ).FirstOrDefault(owner => owner is not null);
    }

    /// <summary>The distinct patterns of one selector key, numbered from 1; 0 stands for "anything".</summary>
    private sealed class Dimension
    {
        private readonly Dictionary<string, int> _ids = new(StringComparer.OrdinalIgnoreCase);
        private readonly List<string> _patterns = [""];
        private readonly Dictionary<int, int[]> _wider = new() { [0] = [0] };
        private readonly PatternIndex _index;

        public Dimension(IEnumerable<string> patterns, string? everything)
        {
            if (everything is not null)
            {
                _ids[everything] = 0;
            }

            _patterns.AddRange(
                patterns.Where(pattern => _ids.TryAdd(pattern, _ids.Count + (everything is null ? 1 : 0)))
            );
            _index = new PatternIndex(_patterns);
        }

        public long Work => _index.Work;

        public IEnumerable<int> Ids(IEnumerable<string> patterns) =>
            patterns.Select(pattern => _ids[pattern]).DefaultIfEmpty(0);

        public int[] Wider(int id) =>
            _wider.TryGetValue(id, out int[]? known)
                ? known
                : _wider[id] = [
                    id,
                    .. _index.Covering(_patterns[id]).Select(pattern => _ids[pattern]).Where(other => other != id),
                    0,
                ];
    }
}
