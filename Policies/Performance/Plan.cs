using System.IO.Hashing;
using System.Text;
using IOFlow.Policies.Language;

namespace IOFlow.Policies.Performance;

/// <summary>
/// Name resolution (IOFlow, section 3.3.1): from {VMs, operations, files, shares} to each site's rules and queues.
/// Ids are hashes of what they stand for, so a restarted controller finds a stage's buckets and queues again.
/// </summary>
public sealed class Plan
{
    private const int QueueSize = 1000;
    private const int MinimumDepth = 4;
    private const int FlowDepth = 256;
    private const double DeviceNanosecondsPerWeight = 1e5;
    private static readonly TimeSpan HoldLimit = TimeSpan.FromSeconds(10);

    private readonly PolicySet _set;
    private readonly HostDirectory _hosts;
    private readonly ILookup<string, Site> _homes;
    private readonly HashSet<Site> _schedulers;
    private readonly HashSet<Site> _ordered = [];
    private readonly HashSet<Site> _divided = [];

    /// <param name="set">Its policies have ids.</param>
    public Plan(PolicySet set, IEnumerable<Site> sites, Census census, DateTimeOffset now)
    {
        _set = set;
        Vms = new VmDirectory(set, census);
        Users = new UserDirectory(set, census);
        _hosts = new HostDirectory(census);
        Sites = sites.ToDictionary(site => site, site => new SitePlan { Share = ShareOf(site) });

        ILookup<string, Site> byLocation = Sites.Keys.ToLookup(
            site => $"{site.Host}\n{site.Location}",
            StringComparer.OrdinalIgnoreCase
        );
        _homes = (
            from disk in census.Disks
            from site in byLocation[$"{disk.Host}\n{disk.Location}"]
            select (Vm: Identity.OfVm(disk.Vm), site)
        ).ToLookup(home => home.Vm, home => home.site);

        // A share's backlog is ordered at its server or guest stage or, with none, at each client stage.
        _schedulers =
        [
            .. Sites
                .GroupBy(site => site.Value.Share.Name, site => site.Key, StringComparer.OrdinalIgnoreCase)
                .SelectMany(path =>
                    path.Where(site => site.Role != SiteRole.Client || path.All(other => other.Role != SiteRole.Server))
                ),
        ];

        for (int rank = 0; rank < set.Policies.Count; rank++)
        {
            Add(set.Policies[rank], (ulong)rank);
        }

        foreach (Cap cap in set.Caps.Where(cap => !(cap.Expires <= now) && !cap.Max.IsZero))
        {
            Add(cap);
        }

        foreach ((Site site, SitePlan plan) in Sites)
        {
            Finish(site, plan);
        }
    }

    public VmDirectory Vms { get; }

    public UserDirectory Users { get; }

    public Dictionary<Site, SitePlan> Sites { get; }

    public Dictionary<ulong, Policy> PoliciesByQueue { get; } = [];

    public Dictionary<ulong, Budget> Ceilings { get; } = [];

    public Dictionary<ulong, Budget> Floors { get; } = [];

    /// <summary>When the first cap expires.</summary>
    public DateTimeOffset ValidUntil { get; private set; } = DateTimeOffset.MaxValue;

    /// <summary>Warnings for the VMs, users, hosts and shares that selectors name, and that nobody has seen.</summary>
    /// <param name="file">The file that the plan's policy set came from, for its line numbers.</param>
    public IEnumerable<Problem> UnmatchedSelectors(PolicySet file) =>
        from owner in file.Selectors
        let selector = owner.Selector
        from unmatched in selector
            .Vms.Where(vm => !NameRange.Expand(vm).SelectMany(Vms.Matching).Any(Vms.Exists))
            .Select(vm => $"'{vm}' matches no VM")
            .Concat(
                selector
                    .Users.Where(user => !Users.Matching(user).Any(Users.HasSeen))
                    .Select(user => $"'{user}' matches no user")
            )
            .Concat(
                selector
                    .Hosts.Where(host => !NameRange.Expand(host).Any(_hosts.CanMatch))
                    .Select(host => $"'{host}' matches no host")
            )
            .Concat(
                selector
                    .Shares.Where(share => !Sites.Keys.Any(site => Fits(selector with { Shares = [share] }, site)))
                    .Select(share => $"'{share}' matches no share")
            )
        select new Problem(owner.Position, $"{unmatched} now", IsWarning: true);

    private static ulong Hash(string text) => Math.Max(1, XxHash64.HashToUInt64(Encoding.UTF8.GetBytes(text)));

    private static void AddRule(SitePlan plan, Rule rule) =>
        plan.Rules[
            Hash($"{rule.IsCap} {rule.Target} {(int)rule.Operations}\n{rule.Vm}\n{rule.File}\n{rule.Disk}\n{rule.Host}")
        ] = rule;

    private Share ShareOf(Site site)
    {
        UncPath? unc = UncPath.Parse(site.Share);
        if (unc is not null && _hosts.OwnerOf(unc.Server) is { } server)
        {
            unc = unc with { Server = server };
            site = site with { Share = unc.Name, Location = unc.Name };
        }

        return _set.Shares.FirstOrDefault(share => NamePattern.SamePath(share.Name, site.Share))
            ?? _set.Shares.FirstOrDefault(share =>
                share.Path is not null && NamePattern.SamePath(share.Path, site.Location)
            )
            ?? _set.Shares.FirstOrDefault(share =>
                share.Path is null && share.Name.Equals(unc?.Share, StringComparison.OrdinalIgnoreCase)
            )
            ?? new Share(unc is { Rest: "" } ? unc.Canonical.Name : site.Share, site.Location, default);
    }

    // A declared share goes only by what is declared, since that is all that admission sees.
    private bool Fits(Selector selector, Site site) =>
        selector.MatchesShare(Sites[site].Share.Name, Sites[site].Share.Path);

    private IEnumerable<string> IdentitiesOf(Selector selector) =>
        (selector.Vms.Count, selector.Users.Count) switch
        {
            (0, 0) => [""],
            (_, 0) => selector.VmPatterns.SelectMany(Vms.Matching),
            (0, _) => selector.Users.SelectMany(Users.Matching),
            _ => selector.VmPatterns.SelectMany(Vms.Matching).Intersect(selector.Users.SelectMany(Users.Matching)),
        };

    /// <summary>Returns the sites that got a rule.</summary>
    private List<Site> AddRules(IReadOnlyList<Selector> match, Rule template)
    {
        List<Site> sites = [];
        foreach ((Site site, SitePlan plan) in Sites)
        {
            int before = plan.Rules.Count;
            IEnumerable<Rule> rules =
                from selector in match
                where Fits(selector, site) && (site.Role != SiteRole.Guest || selector.ReachesGuests)
                from host in _hosts.PatternsAt(site, selector)
                from vm in IdentitiesOf(selector)
                from file in selector.Files.DefaultIfEmpty("")
                from disk in selector.Disks.DefaultIfEmpty("")
                select template with
                {
                    Operations = selector.Operations,
                    Vm = vm,
                    File = file,
                    Disk = disk,
                    Host = host,
                };
            foreach (Rule rule in rules)
            {
                AddRule(plan, rule);
            }

            if (plan.Rules.Count > before)
            {
                sites.Add(site);
            }
        }

        return sites;
    }

    private void Add(Policy policy, ulong rank)
    {
        ulong id = Hash($"{policy.Id}");
        PoliciesByQueue[id] = policy;
        List<Site> sites = AddRules(policy.Match, new Rule(rank, IsCap: false, id, default, "", "", "", null));
        List<Site> schedulers = sites.FindAll(_schedulers.Contains);
        Rate floor = policy.Min ?? default;
        if (policy.Min is not null)
        {
            AddBudget(Floors, new Budget(id, policy.Name, Rates.Of(floor), schedulers));
        }

        if (!policy.Max.IsZero)
        {
            AddCeiling(new Budget(id, $"max {policy.Max}", policy.Max, sites), policy.Match);
        }

        _ordered.UnionWith(policy.AsksForOrder ? schedulers : []);
        QueueService service = new(
            floor with
            {
                PerSecond = floor.PerSecond / Math.Max(1, schedulers.Count),
            },
            _set.Spare == SpareRule.ByMin && policy.Min is not null ? floor : WeightOf(policy.Weight),
            policy.Priority,
            QueueSize,
            policy.Max.IsZero ? null : id
        );
        sites.ForEach(site => Sites[site].Queues[id] = service);
    }

    // Under by-min this makes a policy with no floor weigh as if its floor were 1% of the device.
    private static Rate WeightOf(int weight) => new(Currency.DeviceNanoseconds, weight * DeviceNanosecondsPerWeight);

    private void Add(Cap cap)
    {
        ulong id = Hash(CanonicalForm.KeyOf(cap.Match));
        while (Ceilings.ContainsKey(id))
        {
            id++;
        }

        List<Site> sites = AddRules(cap.Match, new Rule(0, IsCap: true, id, default, "", "", "", cap.Expires));
        AddCeiling(new Budget(id, $"cap {cap.Max}", cap.Max, sites), cap.Match);
        ValidUntil = cap.Expires < ValidUntil ? cap.Expires.Value : ValidUntil;
    }

    private void AddCeiling(Budget budget, IReadOnlyList<Selector> match)
    {
        // On Windows every volume and share is a site, and a VM uses few of them.
        if (_homes.Count > 0 && match.All(selector => selector.Vms.Count > 0))
        {
            budget = budget with
            {
                Homes = match.SelectMany(IdentitiesOf).SelectMany(vm => _homes[vm]).Intersect(budget.Sites).ToHashSet(),
            };
        }

        AddBudget(Ceilings, budget);
        foreach (Site site in budget.Sites)
        {
            Rates slice = budget.Total * budget.PlannedAt(site);
            Sites[site].Buckets[budget.Id] = new Slice(slice, slice);
        }
    }

    private void AddBudget(Dictionary<ulong, Budget> budgets, Budget budget)
    {
        budgets[budget.Id] = budget;
        _divided.UnionWith(budget.Sites.Count > 1 ? budget.Sites : []);
    }

    private void Finish(Site site, SitePlan plan)
    {
        // A stage takes an identity that any rule names as resolved, and asks about the rest. A declared uid is not
        // resolved for 'users' until its account's name is known. Windows accounts are too many to ask about.
        bool asks = site.Role != SiteRole.Guest && (Users.IsOpenEnded || Vms.IsOpenEnded);
        IEnumerable<string> known = Users
            .All.Where(account => !Identity.IsSid(account))
            .Concat(Vms.All.Where(vm => !(Users.IsOpenEnded && Identity.IsAccount(vm))));
        IEnumerable<string> unnamed = asks ? known.Except(plan.Rules.Values.Select(rule => rule.Vm)) : [];
        foreach (string vm in unnamed.Append("").ToList())
        {
            AddRule(
                plan,
                new Rule(ulong.MaxValue, IsCap: false, SitePlan.DefaultQueue, Operations.Default, vm, "", "", null)
            );
        }

        plan.Queues[SitePlan.DefaultQueue] = new QueueService(
            default,
            WeightOf(Policy.DefaultWeight),
            Policy.NormalPriority,
            QueueSize,
            null
        );

        // A window costs a deep device some throughput, so there is one only where a policy asks for an order.
        DeviceModel model = new(plan.Share.Capacity, _set.NormalizationBytes);
        plan.Settings = new DeviceSettings(
            model,
            _ordered.Contains(site) ? model.Window : TimeSpan.Zero,
            MinimumDepth,
            FlowDepth,
            HoldLimit,
            _divided.Contains(site),
            asks,
            !_schedulers.Contains(site)
        );
    }
}
