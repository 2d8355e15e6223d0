using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;
using IOFlow.Protocol.Control;

namespace IOFlow.Controller.Stages;

/// <summary>
/// An update that needs an order (IOFlow, section 3.3.2). A ceiling that moves between the client and the server stage
/// is first charged at both. It leaves the old place when the new has acknowledged that, however long it takes.
/// </summary>
internal sealed class Handover
{
    /// <summary>A backlog is at most one hold limit's worth, and it drains at half the ceiling.</summary>
    private static readonly TimeSpan LongestDrain = TimeSpan.FromSeconds(20);

    private readonly Dictionary<Guid, Enforce> _moving = [];
    private TimeSpan? _acknowledgedAt;

    /// <summary>The top-level policies whose ceilings are charged at both stages.</summary>
    public IReadOnlySet<Guid> Moving => _moving.Keys.ToHashSet();

    /// <summary>A policy that is renamed, or joins or leaves a pool, can move as well as one whose own key changes.</summary>
    public void Begin(PolicySet before, PolicySet after)
    {
        static IEnumerable<(Guid Id, Policy Root)> Places(PolicySet set)
        {
            PoolTree tree = new(set.Policies);
            return tree.Roots.SelectMany(root => tree.Subtree(root).Select(policy => (policy.Id!.Value, root)));
        }

        if (_moving.Count == 0 && before.Policies.Concat(after.Policies).All(policy => policy.Enforce == Enforce.Auto))
        {
            return;
        }

        Dictionary<Guid, Enforce> was = Places(before).ToDictionary(place => place.Id, place => place.Root.Enforce);
        bool lostOne = was.Keys.Except(after.Policies.Select(policy => policy.Id!.Value)).Any();
        foreach ((Guid id, Policy root) in Places(after))
        {
            if (was.TryGetValue(id, out Enforce old) ? old != root.Enforce : lostOne)
            {
                (_moving[root.Id!.Value], _acknowledgedAt) = (root.Enforce, null);
            }
        }
    }

    /// <summary>Returns whether it has just ended, which calls for a new plan.</summary>
    public bool TryEnd(Plan plan, IReadOnlyList<Stage> stages, TimeSpan now)
    {
        bool toServers = _moving.Values.All(where => where == Enforce.Server);
        if (
            _moving.Count == 0
            || stages.Any(stage =>
                stage.Flows.Count > 0 && stage.Plan != plan && (!toServers || stage.Registration.Role == Role.Server)
            )
        )
        {
            return false;
        }

        // What a server holds has passed its client uncharged, and would all go down at once.
        _acknowledgedAt ??= now;
        bool backlogged = stages
            .SelectMany(stage => stage.Flows.Values.SelectMany(table => table.Flows))
            .Any(flow =>
                flow.Counters is { GovernedUpstream: true, Held: > 0 }
                && flow.Demand.Buckets.Any(bucket =>
                    plan.Ceilings.GetValueOrDefault(bucket)?.IsMoving == true && flow.Demand.WaitedFor(bucket)
                )
            );
        if (backlogged && !toServers && now - _acknowledgedAt < LongestDrain)
        {
            return false;
        }

        _moving.Clear();
        return true;
    }
}
