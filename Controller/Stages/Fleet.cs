using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;
using IOFlow.Protocol.Control;

namespace IOFlow.Controller.Stages;

/// <summary>
/// The stages, the policy set, and the two halves of a control round. It reads no clock, does no IO, and is not
/// thread-safe. Times of type <see cref="TimeSpan"/> are on a monotonic clock.
/// </summary>
internal sealed class Fleet(ulong epoch, uint generation, PolicySet policies)
{
    private readonly Dictionary<(string Host, string Name), Stage> _stages = [];
    private readonly Dictionary<string, string> _foundVms = [];
    private Plan? _plan;
    private ulong _sequence;

    public uint Generation { get; private set; } = generation;

    public PolicySet Policies { get; private set; } = policies;

    public IEnumerable<Stage> Stages => _stages.Values;

    /// <summary>Whether the next round has more to do than follow demand.</summary>
    public bool NeedsPlan => _plan is null;

    public void SetPolicies(uint generation, PolicySet policies) =>
        (Generation, Policies, _plan) = (generation, policies, null);

    /// <summary>Takes the place of any stage of the same name.</summary>
    public Stage Register(Registration registration, Action<Batch>? send, TimeSpan now)
    {
        (string, string) key = (registration.Host, registration.Stage);
        _stages.GetValueOrDefault(key)?.Disconnect();
        _plan = null;
        Learn(registration.VmNames);
        return _stages[key] = new Stage(registration, send, now);
    }

    /// <summary>Drops the chosen stages that are not connected, and returns how many.</summary>
    public int Forget(Func<Stage, bool> chosen)
    {
        List<(string, string)> gone =
        [
            .. _stages.Where(stage => !stage.Value.IsConnected && chosen(stage.Value)).Select(stage => stage.Key),
        ];
        gone.ForEach(key => _stages.Remove(key));
        _plan = gone.Count > 0 ? null : _plan;
        return gone.Count;
    }

    public void Learn(IDictionary<string, string> vmNames)
    {
        foreach ((string identity, string name) in vmNames)
        {
            _plan = _foundVms.TryAdd(identity, name) ? null : _plan;
        }
    }

    public Plan CurrentPlan(DateTimeOffset now) =>
        _plan is not null && now < _plan.ValidUntil ? _plan : _plan = PlanFor(Policies, now);

    public Plan PlanFor(PolicySet policies, DateTimeOffset now) =>
        new(policies, Stages.SelectMany(stage => stage.Flows.Keys), _foundVms, now);

    /// <summary>Decides, and sends the slices that fall. Returns the sequence number of those batches.</summary>
    public (Plan Plan, Allocation Allocation, ulong Sequence) BeginRound(DateTimeOffset wallClock, TimeSpan now)
    {
        Plan plan = CurrentPlan(wallClock);
        Allocation allocation = new(
            plan,
            [
                .. from stage in Stages
                from site in stage.Flows
                from flow in site.Value.Flows
                select (site.Key, flow.Counters.Queue, flow.Demand),
            ],
            Stages
                .Where(stage => stage.IsLost(now))
                .SelectMany(stage => stage.Flows.Keys.Select(site => (site, stage.SlicesAt(site))))
                .ToDictionary()
        );
        Batch version = NextVersion();
        foreach (Stage stage in Stages)
        {
            stage.Lower(allocation, version);
        }

        return (plan, allocation, version.Sequence);
    }

    /// <summary>Sends everything else. Does nothing if the plan is out of date, which calls for another round.</summary>
    public void FinishRound(Plan plan, Allocation allocation, TimeSpan now)
    {
        Batch version = NextVersion();
        foreach (Stage stage in plan == _plan ? Stages : [])
        {
            stage.Update(plan, allocation, version, Generation, now);
        }
    }

    private Batch NextVersion() => new() { Epoch = epoch, Sequence = ++_sequence };
}
