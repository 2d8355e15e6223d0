namespace IOFlow.Policies.Language;

/// <summary>Finds policies that can never match, because earlier ones claim every request that they name.</summary>
internal sealed class Shadowing
{
    private static readonly Operations[] EachOperation = [Operations.Read, Operations.Write, Operations.Create];

    private readonly Dimension _vms;
    private readonly Dimension _users;
    private readonly Dimension _hosts;
    private readonly Dimension _shares;
    private readonly Dimension _disks;
    private readonly Dimension _files;
    private readonly Dictionary<Request, Policy> _claims = [];
    private readonly Dictionary<string, string> _namesByPath = new(StringComparer.OrdinalIgnoreCase);
    private long _lookups;

    private Shadowing(Selector[] selectors, IReadOnlyList<Share> declared)
    {
        foreach (Share share in declared.Where(share => share.Path is not null))
        {
            _namesByPath[NamePattern.NormalizePath(share.Path!)] = share.Name;
        }

        _vms = new Dimension(selectors.SelectMany(selector => selector.VmPatterns), everything: null);
        _users = new Dimension(selectors.SelectMany(selector => selector.Users), everything: null, (index, user) =>
            index.CoveringAccount(user)
        );
        _hosts = new Dimension(selectors.SelectMany(selector => selector.HostPatterns), everything: null, CoveringHost);
        _shares = new Dimension(selectors.SelectMany(SharesOf), "*", (index, share) =>
            NamePattern.NamesOfShare(share, null).SelectMany(name => index.Covering(name).Append(name))
        );
        _disks = new Dimension(selectors.SelectMany(selector => selector.Disks), "*");
        _files = new Dimension(selectors.SelectMany(selector => selector.Files), "**");
    }

    private bool IsExhausted =>
        (10 * _lookups) + _vms.Work + _users.Work + _hosts.Work + _shares.Work + _disks.Work + _files.Work
        > Limits.WildcardWork;

    public static void Check(PolicySet set, ProblemList problems)
    {
        Shadowing search = new([.. set.Policies.SelectMany(policy => policy.Claims)], set.Shares);
        foreach (Policy policy in set.Policies.Where(policy => policy.Claims.Count > 0))
        {
            if (search.IsExhausted)
            {
                problems.Warn(
                    policy.Position,
                    "so many wildcards overlap that the search for shadowed policies is past the limit of its work, and stops here"
                );
                return;
            }

            if (search.Claim(policy, out bool inGuests) is { } earlier)
            {
                string names = string.Join(
                    ", ",
                    earlier.Take(3).Select(other => $"'{other.Name}' (line {other.Position.Line})")
                );
                string cause =
                    $"its requests go to {names}{(earlier.Count > 3 ? " and others" : "")}; the first policy that fits wins, so move it up";
                if (inGuests)
                {
                    problems.Warn(policy.Position, $"'{policy.Name}' can match only inside guests: elsewhere {cause}");
                }
                else
                {
                    problems.Error(policy.Position, $"'{policy.Name}' can never match: {cause}");
                }
            }
        }
    }

    private static IEnumerable<string> CoveringHost(PatternIndex index, string host) =>
        HostName.IsAddress(host)
            ? index.Covering(host).Where(pattern => pattern == "*" || HostName.IsAddress(pattern))
            : index.Covering(host).Concat(index.Covering(HostName.FirstLabel(host))).Append(HostName.FirstLabel(host));

    /// <summary>In the order of a counter whose last digit is the operation.</summary>
    private static IEnumerable<Request> Combinations(
        int[] vms,
        int[] users,
        int[] hosts,
        int[] shares,
        int[] disks,
        int[] files,
        Operations operations
    )
    {
        static int Digit(int[] ids, ref long rest)
        {
            (rest, long place) = Math.DivRem(rest, ids.Length);
            return ids[place];
        }

        long count = (long)vms.Length * users.Length * hosts.Length * shares.Length * disks.Length * files.Length;
        for (long number = 0; number < count; number++)
        {
            long rest = number;
            (int file, int disk, int share) = (Digit(files, ref rest), Digit(disks, ref rest), Digit(shares, ref rest));
            (int host, int user, int vm) = (Digit(hosts, ref rest), Digit(users, ref rest), Digit(vms, ref rest));
            foreach (Operations operation in EachOperation)
            {
                if (operations.HasFlag(operation))
                {
                    yield return new Request(vm, user, host, share, disk, file, operation);
                }
            }
        }
    }

    private IEnumerable<string> SharesOf(Selector selector) =>
        selector.Shares.Count == 0 ? [] : selector.Shares.Select(share => _namesByPath.GetValueOrDefault(share, share));

    /// <summary>Records what the policy claims. Returns those that shadow it, or null if any request is its own.</summary>
    /// <param name="inGuests">Whether it still has requests at guest stages, which those policies do not reach.</param>
    private HashSet<Policy>? Claim(Policy policy, out bool inGuests)
    {
        HashSet<Policy>? earlier = new(ReferenceEqualityComparer.Instance);
        inGuests = false;
        foreach (Selector selector in policy.Claims)
        {
            IEnumerable<Request> requests = Combinations(
                _vms.Ids(selector.VmPatterns),
                _users.Ids(selector.Users),
                _hosts.Ids(selector.HostPatterns),
                _shares.Ids(SharesOf(selector)),
                _disks.Ids(selector.Disks),
                _files.Ids(selector.Files),
                selector.Operations
            );
            foreach (Request request in requests)
            {
                if (earlier is not null && ClaimOn(request) is { } claim)
                {
                    earlier.Add(_claims[claim]);
                    if (claim.OccursInGuests || !request.OccursInGuests)
                    {
                        continue;
                    }

                    inGuests = true;
                }
                else
                {
                    earlier = null;
                }

                _claims.TryAdd(request, policy);
            }
        }

        earlier?.Remove(policy);
        return earlier;
    }

    /// <summary>An earlier claim that covers the request: one that reaches guests, if there is such.</summary>
    private Request? ClaimOn(Request request)
    {
        (int[] vms, int[] users, int[] hosts, int[] shares, int[] disks, int[] files) = (
            _vms.Wider(request.Vm),
            _users.Wider(request.User),
            _hosts.Wider(request.Host),
            _shares.Wider(request.Share),
            _disks.Wider(request.Disk),
            _files.Wider(request.File)
        );
        _lookups += (long)
            Math.Min(
                Limits.WildcardWork,
                (double)vms.Length * users.Length * hosts.Length * shares.Length * disks.Length * files.Length
            );
        if (IsExhausted)
        {
            return null;
        }

        // "Anything" is last in each list, so the claims that name neither user nor host come last.
        foreach (Request claim in Combinations(vms, users, hosts, shares, disks, files, request.Operation))
        {
            if (_claims.ContainsKey(claim))
            {
                return claim;
            }
        }

        return null;
    }

    private readonly record struct Request(
        int Vm,
        int User,
        int Host,
        int Share,
        int Disk,
        int File,
        Operations Operation
    )
    {
        public bool OccursInGuests => Vm == 0 && (User != 0 || Host != 0);
    }

    /// <summary>The distinct patterns of one selector key, numbered from 1; 0 stands for "anything".</summary>
    private sealed class Dimension
    {
        private readonly Dictionary<string, int> _ids = new(StringComparer.OrdinalIgnoreCase);
        private readonly List<string> _patterns = [""];
        private readonly Dictionary<int, int[]> _wider = new() { [0] = [0] };
        private readonly PatternIndex _index;
        private readonly Func<PatternIndex, string, IEnumerable<string>> _covering;

        /// <param name="covering">The patterns that cover one, if not just by their wildcards. It may name some that are not in use.</param>
        public Dimension(
            IEnumerable<string> patterns,
            string? everything,
            Func<PatternIndex, string, IEnumerable<string>>? covering = null
        )
        {
            _covering = covering ?? ((index, pattern) => index.Covering(pattern));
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

        public int[] Ids(IEnumerable<string> patterns) =>
            patterns.Any() ? [.. patterns.Select(pattern => _ids[pattern])] : Wider(0);

        public int[] Wider(int id) =>
            _wider.TryGetValue(id, out int[]? known)
                ? known
                : _wider[id] = [
                    id,
                    .. _covering(_index, _patterns[id])
                        .Select(pattern => _ids.GetValueOrDefault(pattern))
                        .Except([id, 0]),
                    0,
                ];
    }
}
