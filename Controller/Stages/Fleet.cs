using System.Net;
using IOFlow.Policies.Admission;
using IOFlow.Policies.Discovery;
using IOFlow.Policies.Elastic;
using IOFlow.Policies.Language;
using IOFlow.Policies.Latency;
using IOFlow.Policies.Performance;
using IOFlow.Policies.Routing;
using IOFlow.Protocol.Control;

namespace IOFlow.Controller.Stages;

/// <summary>
/// The stages, the policy set, and the two halves of a control round. It reads no clock, does no IO, and is not
/// thread-safe. Times of type <see cref="TimeSpan"/> are on a monotonic clock.
/// </summary>
internal sealed class Fleet(ulong epoch, uint generation, PolicySet policies, VmBindings? bindings = null)
{
    /// <summary>As many as Hyper-V can attach, with some to spare.</summary>
    private const int MostDisksPerVm = 300;

    private readonly Dictionary<(string Host, string Name), Stage> _stages = [];
    private readonly Dictionary<string, string> _accountNames = [];
    private readonly HashSet<(string Identity, string Name)> _diskNames = [];
    private readonly Dictionary<string, int> _diskCounts = [];

    // A VM may seem gone only because its host is. One that had its name beside it is then not its successor.
    private readonly HashSet<(Guid Id, string Name)> _namesakes = [];
    private readonly Dictionary<string, Calibration> _calibrations = new(StringComparer.OrdinalIgnoreCase);
    private readonly DeviceWindows _windows = new();
    private readonly CeilingLedger _ledger = new();
    private readonly Handover _handover = new();
    private readonly LatencyControl _latency = new();
    private readonly Credibility _credibility = new();
    private Absentees? _absentees;
    private VmBindings _bindings = bindings ?? VmBindings.None;
    private bool _bindingsFollow;
    private Inventories? _inventories;
    private ILookup<string, (string, string)>? _keysByHost;
    private Plan? _plan;
    private string[] _routesKeys = [];
    private ulong _sequence;
    private uint _decidedGeneration;

    public ulong Epoch => epoch;

    public uint Generation { get; private set; } = generation;

    public PolicySet Policies { get; private set; } = policies;

    public Topology Topology { get; private set; } = Topology.Empty;

    /// <summary>Of the last round.</summary>
    public LatencyOrders Latency { get; private set; } = new();

    public ElasticControl Elastic { get; } = new();

    public CostLearning Costs { get; } = new();

    public IEnumerable<Stage> Stages => _stages.Values;

    /// <summary>Whether the next round has more to do than follow demand.</summary>
    public bool IsBehind => _plan is null || _decidedGeneration != Generation;

    /// <summary>Of the last round: those whose demand counted.</summary>
    public int FlowCount { get; private set; }

    /// <summary>
    /// The same object for as long as they stay the same. Worked out on demand, so that no name is bound anew while
    /// the stored stages are only partly loaded.
    /// </summary>
    public VmBindings Bindings
    {
        get
        {
            if (!_bindingsFollow)
            {
                IReadOnlyDictionary<Guid, string> vms = Inventories.Vms;
                _namesakes.UnionWith(_bindings.Namesakes(vms));
                _bindings = _bindings.Follow(
                    Policies,
                    _namesakes.Count == 0 ? vms : vms.ExceptBy(_namesakes, vm => (vm.Key, vm.Value)).ToDictionary()
                );
                _bindingsFollow = true;
            }

            return _bindings;
        }
    }

    /// <summary>The same object for as long as the stages stay the same.</summary>
    public Inventories Inventories => _inventories ??= new Inventories(Stages);

    private IEnumerable<Site> Sites => Stages.SelectMany(stage => stage.Flows.Keys);

    /// <summary>Whatever the case of its name.</summary>
    public IEnumerable<Stage> StagesOf(string host) =>
        (_keysByHost ??= _stages.Keys.ToLookup(key => key.Host, StringComparer.OrdinalIgnoreCase))[host]
            .Select(key => _stages[key]);

    /// <summary>A controller that has lost its database must not wipe the stages' rules before it has any to give.</summary>
    public bool LeavesAlone(Stage stage) => Generation == 0 && stage.CameWithPolicies;

    public void SetPolicies(uint generation, PolicySet policies, VmBindings? bindings = null)
    {
        _handover.Begin(Policies, policies);
        (Generation, Policies, _bindings) = (generation, policies, bindings ?? _bindings);
        (_plan, _bindingsFollow) = (null, false);
    }

    /// <summary>Sends the next generation, for a change that <see cref="CeilingChange.IsPlain"/>. Returns whether that still calls for a round.</summary>
    public bool Amend(CeilingChange change, DateTimeOffset wallClock, TimeSpan now)
    {
        Plan plan = CurrentPlan(wallClock);
        (Generation, Policies, _absentees) = (Generation + 1, change.Set, null);
        (List<ulong> buckets, Batch version) = (plan.Amend(change), NextVersion());
        bool reachedAll = true;
        foreach (Stage stage in Stages)
        {
            reachedAll &= stage.Amend(plan, buckets, change, version, Generation, now);
        }

        return !reachedAll;
    }

    public void SetCalibration(string share, Calibration calibration) =>
        (_calibrations[share], _plan) = (calibration, null);

    public void SetTopology(Topology topology) => (Topology, _plan) = (topology, null);

    /// <summary>Admits a policy set against what only the controller knows: calibrations, the topology, the VMs and the stages.</summary>
    public IReadOnlyList<Problem> Admit(
        PolicySet set,
        VmBindings bindings,
        Lazy<ILookup<string, string>> hostsOfVms,
        DateTimeOffset now
    )
    {
        Lazy<Plan> plan = new(() => PlanFor(set, bindings, now));
        bool floors =
            set.Policies.Any(policy => policy.Min is not null)
            && (
                _calibrations.Count + Topology.Links.Count + Topology.Devices.Count > 0
                || set.Policies.Any(policy =>
                    policy.Per != Per.Policy
                    || policy.Min?.Currency == IOFlow.Policies.Language.Currency.DeviceNanoseconds
                )
            );
        return
        [
            .. floors
                ? new PathAdmission(plan.Value, hostsOfVms.Value).Problems(
                    new PathAdmission(CurrentPlan(now), hostsOfVms.Value)
                )
                : [],
            .. set.Policies.Any(policy => policy.Route.Count > 0) ? plan.Value.Routes.Problems() : [],
            .. Stages.Where(Needs.AreInDoubt).SelectMany(stage => Needs.Unmet(stage, plan.Value)),
        ];
    }

    /// <summary>Takes the place of any stage of the same name.</summary>
    public Stage Register(Registration registration, Action<Batch>? send, TimeSpan now)
    {
        (string, string) key = (registration.Host, registration.Stage);
        Stage? before = _stages.GetValueOrDefault(key);
        before?.Disconnect();
        Stage stage = _stages[key] = new Stage(registration, send, now, before);
        _absentees = null;

        // When a controller starts, every stage comes back as it was stored.
        if (registration is { Inventory: null, ProbeEndpoint: "" } && stage.Registration.Equals(before?.Registration))
        {
            Learn(registration.AccountNames);
            return stage;
        }

        return Enroll(stage, registration);
    }

    /// <summary>For a stage whose devices have changed.</summary>
    public void Reregister(Stage stage, Registration registration, TimeSpan now)
    {
        stage.Take(registration, now);
        Enroll(stage, registration);
    }

    /// <summary>Goes to all the stages that the host's slave has, so that a lost one does not keep an old inventory.</summary>
    public void Take(string host, Inventory inventory)
    {
        foreach (Stage stage in Stages.Where(stage => stage.Registration.Host == host))
        {
            stage.Take(inventory);
        }

        Outdate();
    }

    public void Disconnect(Stage stage)
    {
        stage.Disconnect();
        if (stage.Registration.Inventory is not null)
        {
            Outdate();
        }
    }

    /// <summary>Drops the chosen stages that are not connected, and returns how many.</summary>
    public int Forget(Func<Stage, bool> chosen)
    {
        List<(string, string)> gone =
        [
            .. _stages.Where(stage => !stage.Value.IsConnected && chosen(stage.Value)).Select(stage => stage.Key),
        ];
        gone.ForEach(key => _stages.Remove(key));
        if (gone.Count > 0)
        {
            Outdate();
        }

        return gone.Count;
    }

    /// <summary>Returns whether any calls for a new plan.</summary>
    public bool Learn(IDictionary<string, string> accountNames)
    {
        bool news = false;
        foreach ((string identity, string name) in accountNames.Where(account => account.Key.Length > 0))
        {
            // An account on Windows can be renamed. Hosts may disagree on a uid, and then the first name stays.
            if (
                !_accountNames.TryGetValue(identity, out string? known)
                || (name != known && name != identity && (known == identity || Identity.IsSid(identity)))
            )
            {
                _accountNames[identity] = name;

                // A file server sees thousands of accounts, and most concern no policy.
                bool idle =
                    Identity.IsSid(identity)
                    && Identity.IsAccount(identity)
                    && _plan?.Users is { } users
                    && !users.IsSelected(identity, name)
                    && !users.IsSelected(identity, known ?? name);
                (_plan, news) = idle ? (_plan, news) : (null, true);
            }
        }

        return news;
    }

    public Plan CurrentPlan(DateTimeOffset now) =>
        _plan is not null && now < _plan.ValidUntil ? _plan : _plan = PlanFor(Policies, Bindings, now);

    public Plan PlanFor(PolicySet policies, VmBindings bindings, DateTimeOffset now, Topology? topology = null) =>
        new(policies, Sites, CensusWith(bindings) with { Topology = topology ?? Topology }, now);

    /// <summary>Null but for a client site whose probes come back.</summary>
    public PathTimes? TimesOf(Site site, Plan plan, TimeSpan now) =>
        plan.Paths.ServerOf(site) is { } server ? _stages[(site.Host, site.Stage)].Paths.TimesTo(server, now) : null;

    /// <summary>Decides, and sends the slices that fall. Returns the sequence number of those batches.</summary>
    public (Plan Plan, Allocation Allocation, ulong Sequence) BeginRound(DateTimeOffset wallClock, TimeSpan now)
    {
        _plan = _handover.TryEnd(CurrentPlan(wallClock), [.. Stages], now) ? null : _plan;
        LearnRoutes();
        LearnDisks(CurrentPlan(wallClock));
        Plan plan = CurrentPlan(wallClock);
        _windows.BeginRound(now);
        _ledger.BeginRound(now);
        Costs.Follow(
            plan,
            site =>
                _stages[(site.Host, site.Stage)] is var stage && stage.IsLost(now) ? null : stage.Flows[site].Latest,
            now
        );
        List<(Site Site, ulong Queue, FlowDemand Demand)> demands = _credibility.Demands(
            plan,
            Inventories,
            _stages.Values,
            now
        );
        (_decidedGeneration, FlowCount) = (Generation, demands.Count);
        HashSet<Site> lost = [.. Stages.Where(stage => stage.IsLost(now)).SelectMany(stage => stage.Flows.Keys)];
        Allocation allocation = new(
            plan,
            demands,
            Stages
                .Where(stage => !stage.IsResponsive(now))
                .SelectMany(stage => stage.Flows.Keys.Select(site => (site, SlicesAt(stage, site, plan))))
                .ToDictionary(),
            _windows,
            _ledger,
            Elastic.Steer(
                plan,
                plan.HasElasticCeilings ? [.. demands.Where(flow => !lost.Contains(flow.Site))] : [],
                now
            ),
            site => Costs.At(plan, site)?.Table
        );
        _latency.Steer(
            plan,
            allocation,
            from stage in Stages
            where !stage.IsLost(now) && !Policies.OnlyObserves
            from site in stage.Flows
            from flow in site.Value.Flows
            select new ObservedFlow(site.Key, flow.Counters.Queue, flow.Demand, flow.History),
            site => TimesOf(site, plan, now),
            now
        );
        Latency = allocation.Latency;
        Batch version = NextVersion();
        foreach (Stage stage in Stages)
        {
            stage.Lower(allocation, version, now);
        }

        return (plan, allocation, version.Sequence);
    }

    /// <summary>Sends everything else. Does nothing if the plan is out of date, which calls for another round.</summary>
    public void FinishRound(Plan plan, Allocation allocation, TimeSpan now)
    {
        Batch version = NextVersion();
        PathOrders paths = new(plan, allocation.Latency, Stages);
        foreach (Stage stage in plan == _plan && !IsBehind ? Stages.Where(stage => !LeavesAlone(stage)) : [])
        {
            stage.Update(plan, allocation, Inventories.Peers, paths.For(stage), version, Generation, now);
        }
    }

    private IReadOnlyDictionary<ulong, Slice> SlicesAt(Stage stage, Site site, Plan plan) =>
        stage.Brought is not null
            ? stage.SlicesAt(site)
            : (_absentees = _absentees?.Plan == plan ? _absentees : new Absentees(plan, Stages)).SlicesAt(site);

    private Census CensusWith(VmBindings bindings) =>
        new()
        {
            AccountNames = _accountNames,
            Vms = Inventories.Vms,
            IdentityOf = id => Inventories.Identities[id],
            Hosts = Inventories.Addresses,
            Disks = Inventories.Disks,
            DiskNames = _diskNames,
            Calibrations = _calibrations,
            Bindings = bindings,
            Moving = _handover.Moving,
            ProbeEndpoints = Stages
                .Where(stage => IPEndPoint.TryParse(stage.Registration.ProbeEndpoint, out _))
                .OrderByDescending(stage => stage.IsConnected)
                .DistinctBy(stage => stage.Registration.Host)
                .ToDictionary(
                    stage => stage.Registration.Host,
                    stage => IPEndPoint.Parse(stage.Registration.ProbeEndpoint)
                ),
            Scanners = _stages.ToDictionary(
                stage => stage.Key,
                stage => new Scanners(
                    stage.Value.Registration.Scanners,
                    stage.Value.Registration.ScannerAccounts,
                    stage.Value.RoutesKey
                )
            ),
        };

    // A plan leaves to client stages the hops that they have acknowledged.
    private void LearnRoutes()
    {
        string[] keys = [.. Stages.Select(stage => stage.RoutesKey).Where(key => key.Length > 0)];
        (_plan, _routesKeys) = (keys.SequenceEqual(_routesKeys) ? _plan : null, keys);
    }

    private void LearnDisks(Plan plan)
    {
        IEnumerable<(string Vm, string)> seen =
            from stage in plan.AwaitingDisks.Count > 0 ? Stages : []
            from table in stage.Flows.Values
            from flow in table.Flows
            where flow.Counters.Disk.Length > 0 && plan.AwaitingDisks.Contains(flow.Counters.Queue)
            select (flow.Counters.Vm, flow.Counters.Disk.ToUpperInvariant());
        foreach ((string Vm, string) disk in seen)
        {
            if (_diskCounts.GetValueOrDefault(disk.Vm) < MostDisksPerVm && _diskNames.Add(disk))
            {
                (_diskCounts[disk.Vm], _plan) = (_diskCounts.GetValueOrDefault(disk.Vm) + 1, null);
            }
        }
    }

    private Stage Enroll(Stage stage, Registration registration)
    {
        Learn(registration.AccountNames);
        if (registration.Inventory is { } inventory)
        {
            Take(registration.Host, inventory);
        }

        Outdate();
        return stage;
    }

    private void Outdate() => (_plan, _inventories, _keysByHost, _bindingsFollow) = (null, null, null, false);

    private Batch NextVersion() => new() { Epoch = epoch, Sequence = ++_sequence };
}
