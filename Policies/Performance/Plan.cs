using System.IO.Hashing;
using System.Text;
using IOFlow.Policies.Discovery;
using IOFlow.Policies.Language;
using IOFlow.Policies.Latency;
using IOFlow.Policies.Routing;

namespace IOFlow.Policies.Performance;

/// <summary>
/// What each site should have for a policy set, before demand is taken into account: its rules, queues and buckets.
/// Ids are hashes of what they stand for, so a restarted controller finds a stage's buckets and queues again.
/// </summary>
public sealed partial class Plan
{
    private const int QueueSize = 1000;
    private const double DeviceNanosecondsPerWeight = 1e5;

    private readonly IReadOnlySet<Guid> _moving;
    private readonly Resolution _resolution;
    private readonly HashSet<Site> _schedulers;
    private readonly HashSet<Site> _ordered = [];
    private readonly HashSet<Site> _divided = [];
    private readonly Dictionary<string, int> _copies = [];
    private readonly Dictionary<ulong, Owner> _owners = [];
    private PoolTree? _tree;

    /// <param name="set">Its policies have ids.</param>
    public Plan(PolicySet set, IEnumerable<Site> sites, Census census, DateTimeOffset now)
    {
        (Set, _moving) = (set, census.Moving);
        _resolution = new Resolution(set, sites, census);
        Sites = _resolution.Shares.ToDictionary(site => site.Key, site => new SitePlan { Share = site.Value });

        Placement = new Placement(_resolution, set.NormalizationBytes);
        _schedulers = [.. Sites.Keys.Where(Placement.Orders)];
        foreach (Site site in _resolution.NetworkSites)
        {
            Sites[site] = new SitePlan { Share = NetworkShare };
        }

        Dictionary<string, List<Target>> targets = set
            .Policies.Select((policy, rank) => (policy.Name, AddRules(policy, (ulong)rank)))
            .ToDictionary();
        MakeRoom(set.Policies.Where(policy => policy.HasCeiling).Sum(policy => targets[policy.Name].Count));
        foreach (Policy policy in Tree.Roots)
        {
            if (Tree.IsPool(policy))
            {
                AddPool(policy, targets);
            }
            else
            {
                targets[policy.Name].ForEach(target => AddQueue(policy, target));
            }
        }

        foreach (Cap cap in set.Caps.Where(cap => !(cap.Expires <= now) && !cap.Max.IsZero))
        {
            Add(cap);
        }

        AddTimeCeilings();
        Routes = new RoutePlan(set, Tree, _resolution, census);
        foreach ((Site site, Rule rule) in Routes.Rules())
        {
            AddRule(Sites[site], rule with { Target = Hash($"{rule.Route!.Hop} {(int)rule.Route.Terms} route") });
        }

        Devices = [.. FindDevices()];
        _ordered.UnionWith(Devices.SelectMany(device => device.Sites));
        _divided.UnionWith(Devices.Where(device => device.IsSteered).SelectMany(device => device.Sites));
        FindFollowers();
        HashSet<string> orderedShares = new(
            _ordered.Select(site => Sites[site].Share.Name),
            StringComparer.OrdinalIgnoreCase
        );
        Paths = new PathPlan(this, census);
        foreach ((Site site, SitePlan plan) in Sites)
        {
            if (site.Role == SiteRole.Network)
            {
                FinishNetwork(site, plan);
            }
            else
            {
                Finish(site, plan, orderedShares);
            }
        }
    }

    public PolicySet Set { get; private set; }

    public Storage Storage => _resolution.Storage;

    public Network Network => _resolution.Network;

    public Placement Placement { get; }

    public RoutePlan Routes { get; }

    public PathPlan Paths { get; }

    public VmDirectory Vms => _resolution.Vms;

    public UserDirectory Users => _resolution.Users;

    /// <inheritdoc cref="Resolution.AllShares"/>
    public IReadOnlyList<Share> Shares => _resolution.AllShares;

    public PoolTree Tree => _tree ??= new PoolTree(Set.Policies);

    public Dictionary<Site, SitePlan> Sites { get; }

    public IReadOnlyList<SharedDevice> Devices { get; }

    public Dictionary<ulong, Policy> PoliciesByQueue { get; } = [];

    /// <summary>The top-level pool of each queue that is in one.</summary>
    public Dictionary<ulong, PoolPlan> PoolsByQueue { get; } = [];

    /// <summary>The queues that take a VM's disks until each has its own.</summary>
    public HashSet<ulong> AwaitingDisks { get; } = [];

    /// <summary>Those of them whose VM has such disks. They are not counted among the copies of a floor.</summary>
    public HashSet<ulong> SpareCopies { get; } = [];

    /// <summary>The latency targets, by queue.</summary>
    public Dictionary<ulong, TimeSpan> Targets { get; } = [];

    public Dictionary<ulong, Budget> Ceilings { get; } = [];

    public Dictionary<ulong, Budget> Floors { get; } = [];

    /// <summary>How many caps are in force.</summary>
    public int Caps { get; private set; }

    /// <summary>When the first cap expires.</summary>
    public DateTimeOffset ValidUntil { get; private set; } = DateTimeOffset.MaxValue;

    /// <inheritdoc cref="Resolution.UnmatchedSelectors"/>
    public IEnumerable<Problem> UnmatchedSelectors(PolicySet file) =>
        _resolution.UnmatchedSelectors(file).Concat(_resolution.UnseenPackets(file));

    /// <summary>What a flow that waits at this bucket is held to.</summary>
    public string LimitName(ulong queue, ulong bucket) =>
        Ceilings.GetValueOrDefault(bucket)?.Name
        ?? (
            PoolsByQueue.GetValueOrDefault(queue)?.Shares.GetValueOrDefault(queue) is { } share && share.Id == bucket
                ? share.Name
                : ""
        );

    /// <summary>How many budgets a policy stands for now.</summary>
    public int CopiesOf(Policy policy) => _copies.GetValueOrDefault(policy.Name, 1);

    private static ulong Hash(string text) => Math.Max(1, XxHash64.HashToUInt64(Encoding.UTF8.GetBytes(text)));

    private static void AddRule(SitePlan plan, Rule rule) =>
        plan.Rules[
            Hash(
                $"{rule.IsCap} {rule.Target} {(int)rule.Operations}\n{rule.Vm}\n{rule.File}\n{rule.Disk}\n{rule.Host}{rule.Connection}"
            )
        ] = rule;

    // Under by-min this makes a policy with no floor weigh as if its floor were 1% of the device.
    private static Rate WeightOf(int weight) => new(Currency.DeviceNanoseconds, weight * DeviceNanosecondsPerWeight);

    // A large table that grows step by step sets off full collections, which take longer than the whole plan.
    private void MakeRoom(int ceilings)
    {
        Ceilings.EnsureCapacity(ceilings);
        foreach (SitePlan plan in Sites.Values)
        {
            plan.Queues.EnsureCapacity(Math.Min(plan.Rules.Count, PoliciesByQueue.Count) + 1);
            plan.Buckets.EnsureCapacity(Math.Min(plan.Rules.Count, ceilings));
        }
    }

    /// <summary>Returns the queues that the policy's rules lead to.</summary>
    private List<Target> AddRules(Policy policy, ulong rank)
    {
        Policy root = Tree.AncestorsOf(policy).LastOrDefault() ?? policy;
        bool moving = root.Id is { } id && _moving.Contains(id);
        string key = $"{policy.Id}";
        Target NewTarget(Owner owner) =>
            new(Hash(owner.Vm.Length + owner.Disk.Length == 0 ? key : $"{key}\n{owner.Vm}\n{owner.Disk}"))
            {
                Enforce = moving ? Enforce.Auto : root.Enforce,
                AlwaysCharges = moving || root.Enforce != Enforce.Auto,
                IsMoving = moving,
            };
        IReadOnlyList<Selector> claims = policy.IsNetwork ? policy.Match : policy.Claims;
        Dictionary<Owner, Target> targets =
            policy.Per == Per.Policy && claims.Count > 0 ? new() { [new("", "")] = NewTarget(new("", "")) } : [];
        foreach ((Site site, Owner owner, Rule rule) in _resolution.RulesFor(claims, policy.Per, Rule.Everything))
        {
            Target target = targets.GetValueOrDefault(owner) ?? (targets[owner] = NewTarget(owner));

            // Within a policy, a disk's rule goes before its VM's, and that before the one for everyone else.
            ulong breadth = (owner.Disk.Length > 0 ? 0UL : 1) + (owner.Vm.Length > 0 ? 0UL : 1);
            AddRule(Sites[site], rule with { Rank = (3 * rank) + breadth, Target = target.Id });
            target.Add(site, rule.Vm);
        }

        PoliciesByQueue.EnsureCapacity(Math.Max(Set.Policies.Count, targets.Count));
        _owners.EnsureCapacity(targets.Count);
        foreach ((Owner owner, Target target) in targets)
        {
            PoliciesByQueue[target.Id] = policy;
            if (policy.Per != Per.Policy)
            {
                _owners[target.Id] = owner;
            }
        }

        if (policy.Per != Per.Policy)
        {
            AwaitingDisks.UnionWith(
                targets
                    .Where(target => policy.Per == Per.Disk && target.Key.Disk.Length == 0)
                    .Select(target => target.Value.Id)
            );
            HashSet<string> withDisks =
            [
                .. targets.Keys.Where(owner => owner.Disk.Length > 0).Select(owner => owner.Vm),
            ];
            SpareCopies.UnionWith(
                withDisks
                    .Select(vm => targets.GetValueOrDefault(new Owner(vm, "")))
                    .OfType<Target>()
                    .Select(target => target.Id)
            );
            _copies[policy.Name] =
                withDisks.Count == 0
                    ? targets.Keys.Count(owner => owner.Vm.Length > 0)
                    : targets
                        .Keys.Where(owner => owner.Vm.Length > 0)
                        .GroupBy(owner => owner.Vm)
                        .Sum(vm => Math.Max(1, vm.Count() - 1));
        }

        return [.. targets.Values];
    }

    private void AddQueue(Policy policy, Target target)
    {
        if (policy.AsksForOrder)
        {
            _ordered.UnionWith(target.Sites.Where(_schedulers.Contains));
        }

        AddQueue(
            target,
            policy,
            policy.Min ?? default,
            TopWeightOf(policy),
            policy.Priority,
            OwnCeiling(policy, target)
        );
    }

    private Rate TopWeightOf(Policy policy) =>
        Set.Spare == SpareRule.ByMin && policy.Min is { } floor ? floor : WeightOf(policy.Weight);

    private void AddQueue(Target target, Policy policy, Rate floor, Rate weight, int priority, ulong[] buckets)
    {
        ILookup<string, Site>? sharers = null;
        if (floor.PerSecond > 0)
        {
            List<Site> schedulers = target.Sites.FindAll(_schedulers.Contains);
            AddBudget(Floors, new Budget(target.Id, policy.Name, Rates.Of(floor), schedulers));
            sharers = schedulers.ToLookup(site => ScopeOf(floor.Currency, site));
        }

        TimeSpan? latency = policy.Latency
            ?? Tree.AncestorsOf(policy).FirstOrDefault(pool => pool.Latency is not null)?.Latency;
        if (latency is not null)
        {
            Targets[target.Id] = latency.Value;
            _divided.UnionWith(target.Sites);
        }

        foreach (Site site in target.Sites)
        {
            bool charges = Placement.Charges(site, target.Enforce);
            int parts =
                sharers is not null && _schedulers.Contains(site) ? sharers[ScopeOf(floor.Currency, site)].Count() : 1;
            ulong[] own = charges ? buckets : [];
            ulong[] timeBuckets = AddTimeBuckets(site, policy, target, floor);
            Sites[site].Queues[target.Id] = new QueueService(
                floor with
                {
                    PerSecond = floor.PerSecond / parts,
                },
                weight,
                priority,
                QueueSize,
                timeBuckets.Length == 0 ? own : [.. own, .. timeBuckets]
            )
            {
                AlwaysCharges = charges && target.AlwaysCharges,
                Mark = policy.Mark,
                Slack = latency is { } time ? Slack.Planned(time, Set.Congestion, _schedulers.Contains(site)) : null,
            };
        }
    }

    private void Add(Cap cap)
    {
        ulong id = Hash(CanonicalForm.KeyOf(cap.Match));
        while (Ceilings.ContainsKey(id))
        {
            id++;
        }

        Target target = new(id);
        foreach (
            (Site site, _, Rule rule) in _resolution.RulesFor(
                cap.Match,
                Per.Policy,
                Rule.Everything with
                {
                    IsCap = true,
                    Target = id,
                    Expires = cap.Expires,
                }
            )
        )
        {
            if (!cap.Max.WithoutTime.IsZero)
            {
                AddRule(Sites[site], rule);
                target.Add(site, rule.Vm);
            }

            if (TimeBucket(site, id, "cap", cap.Max) is { } bucket)
            {
                AddRule(Sites[site], rule with { Target = bucket });
            }
        }

        AddCeiling(target, $"cap {cap.Max.WithoutTime}", cap.Max.WithoutTime);
        Caps++;
        ValidUntil = cap.Expires < ValidUntil ? cap.Expires.Value : ValidUntil;
    }

    private Budget AddCeiling(Target target, string name, Rates total, Rates? resting = null)
    {
        List<Site> chargers = ChargersOf(target);
        Budget budget = new(target.Id, name, total, chargers)
        {
            Base = resting,
            IsMoving = target.IsMoving,
            Homes = _resolution.HomesOf(target.Identities, chargers),
        };
        return AddCeiling(budget);
    }

    private Budget AddCeiling(Budget budget)
    {
        AddBudget(Ceilings, budget);
        foreach (Site site in budget.Sites)
        {
            double part = budget.PlannedAt(site);
            Sites[site].Buckets[budget.Id] = new Slice(budget.Total * part, budget.Resting * part);
        }

        return budget;
    }

    private List<Site> ChargersOf(Target target) =>
        target.Enforce == Enforce.Auto
            ? target.Sites
            : target.Sites.FindAll(site => Placement.Charges(site, target.Enforce));

    private void AddBudget(Dictionary<ulong, Budget> budgets, Budget budget)
    {
        budgets[budget.Id] = budget;
        if (budget.Sites.Count > 1)
        {
            _divided.UnionWith(budget.Sites);
        }
    }
}
