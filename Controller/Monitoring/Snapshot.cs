using IOFlow.Controller.Api;
using IOFlow.Controller.Flows;
using IOFlow.Controller.Stages;
using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;
using IOFlow.Protocol.Admin;
using IOFlow.Protocol.Monitoring;

namespace IOFlow.Controller.Monitoring;

/// <summary>The fleet's IO at one moment, summed by VM, policy and share. It is made under the fleet's lock, and may leave it.</summary>
internal sealed class Snapshot
{
    /// <summary>For the traffic that no policy claims.</summary>
    private static readonly Policy Unclaimed = new(
        "",
        null,
        [],
        null,
        default,
        Policy.DefaultWeight,
        Policy.NormalPriority,
        default
    );

    private readonly Dictionary<string, Tally> _vms = [];
    private readonly Dictionary<string, SortedSet<string>> _policiesOfVms = [];
    private readonly Dictionary<string, Tally> _policies = [];
    private readonly Dictionary<string, HashSet<ulong>> _budgets = [];
    private readonly Dictionary<string, Tally> _shares = new(StringComparer.OrdinalIgnoreCase);
    private readonly PoolTree _tree;
    private readonly Tally _total;

    public Snapshot(Fleet fleet, Plan plan, TimeSpan now)
    {
        (Policies, _tree, Status) = ([Unclaimed, .. plan.Set.Policies], plan.Tree, StatusListing.Of(fleet, plan, now));
        FlowListing.Part[] parts = [.. FlowListing.PartsOf(fleet, plan, now).Where(part => !part.IsLost)];
        Conditions = [.. Condition.Of(Status, parts, plan)];
        foreach (
            var path in parts
                .Where(part => part.Flow.Site.Role is SiteRole.Client or SiteRole.Server)
                .GroupBy(part => (part.Counters.Queue, part.Counters.Vm, Share: part.Share.Name.ToUpperInvariant()))
        )
        {
            (Tally tally, string vm) = (Tally.Of(path), FlowListing.NameOf(path.Key.Vm, plan));
            Policy policy = plan.PoliciesByQueue.GetValueOrDefault(path.Key.Queue, Unclaimed);
            _total += tally;
            Add(_vms, vm, tally);
            Add(_shares, path.First().Share.Name, tally);
            _tree.PathOf(policy).ToList().ForEach(each => Add(_policies, each.Name, tally));
            (_policiesOfVms.GetValueOrDefault(vm) ?? (_policiesOfVms[vm] = new(StringComparer.Ordinal))).Add(
                policy.Name
            );
            (_budgets.GetValueOrDefault(policy.Name) ?? (_budgets[policy.Name] = [])).Add(path.Key.Queue);
        }
    }

    public GetStatusReply Status { get; }

    public IReadOnlyList<Condition> Conditions { get; }

    /// <summary>In the file's order, after the one for what none claims.</summary>
    public IReadOnlyList<Policy> Policies { get; }

    public PolicyLoad LoadOf(Policy policy)
    {
        static Amounts AmountsOf(Rates rates) =>
            new()
            {
                NormalizedIops = rates.Iops,
                BytesPerSecond = rates.BytesPerSecond,
                DeviceTime = rates.DeviceNanoseconds / Rates.WholeDevice,
            };
        int budgets = _budgets.GetValueOrDefault(policy.Name)?.Count ?? 1;
        Rates ceiling = (policy.Gears?.RateOf(policy.Gears.Count - 1) ?? policy.Burst?.Rate) is { } top
            ? policy.Max.With(top)
            : policy.Max;
        return new PolicyLoad
        {
            Name = policy.Name,
            Depth = (uint)_tree.AncestorsOf(policy).Count(),
            Load = _policies.GetValueOrDefault(policy.Name).ToLoad(),
            Floor = AmountsOf(Rates.Of(policy.Min ?? default) * budgets),
            Ceiling = AmountsOf(ceiling * budgets),
            Weight = (uint)policy.Weight,
        };
    }

    /// <param name="limit">Of VMs, and of policies besides their pools.</param>
    public Overview Overview(string filter, int limit)
    {
        bool Fits(string name) => name.Contains(filter, StringComparison.OrdinalIgnoreCase);
        double Weight(Policy policy) => _policies.GetValueOrDefault(policy.Name).Amounts.DeviceNanoseconds;
        string[] vms = [.. _vms.Keys.Where(Fits)];
        Policy[] policies =
        [
            .. Policies.Where(policy => Fits(policy.Name) && (policy.Name.Length > 0 || _policies.ContainsKey(""))),
        ];
        HashSet<string> shown =
        [
            .. policies
                .OrderByDescending(Weight)
                .Take(limit)
                .SelectMany(policy => _tree.AncestorsOf(policy).Append(policy))
                .Select(policy => policy.Name),
        ];
        IEnumerable<Policy> InOrder(IEnumerable<Policy> siblings) =>
            siblings
                .Where(policy => shown.Contains(policy.Name))
                .SelectMany(policy => InOrder(_tree.ChildrenOf(policy)).Prepend(policy));
        ILookup<string, string> troubles = Conditions
            .Where(each => each.IsOfPolicy)
            .ToLookup(each => each.Subject, each => $"{each.Kind}");
        return new Overview
        {
            Total = _total.ToLoad(),
            Vms =
            {
                vms.OrderByDescending(vm => _vms[vm].Amounts.DeviceNanoseconds)
                    .ThenBy(vm => vm, StringComparer.Ordinal)
                    .Take(limit)
                    .Select(vm => new VmLoad
                    {
                        Name = vm,
                        Policies = { _policiesOfVms[vm] },
                        Load = _vms[vm].ToLoad(),
                    }),
            },
            VmsLeftOut = (uint)Math.Max(0, vms.Length - limit),
            Policies =
            {
                InOrder(_tree.Roots.Append(Unclaimed))
                    .Select(policy => new PolicyLoad(LoadOf(policy)) { Troubles = { troubles[policy.Name] } }),
            },
            PoliciesLeftOut = (uint)policies.Count(policy => !shown.Contains(policy.Name)),
            Shares =
            {
                Status.Shares.Select(share => new ShareLoad
                {
                    Name = share.Name,
                    Load = _shares.GetValueOrDefault(share.Name).ToLoad(),
                }),
            },
        };
    }

    private static void Add(Dictionary<string, Tally> sums, string key, Tally more) =>
        sums[key] = sums.GetValueOrDefault(key) + more;
}
