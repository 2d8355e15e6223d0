using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;

namespace IOFlow.Controller.Stages;

/// <summary>
/// An update that needs an order (IOFlow, section 3.3.2). A ceiling that moves between the client and the server stage
/// is first charged at both, and leaves the old place only when every stage in contact has acknowledged that.
/// </summary>
internal sealed class Handover
{
    /// <summary>Charged twice, a flow gets half its ceiling; so a stage that never answers cannot keep it that way.</summary>
    private static readonly TimeSpan Patience = TimeSpan.FromSeconds(5);

    private readonly HashSet<Guid?> _moving = [];
    private TimeSpan? _began;

    /// <summary>The policies whose ceilings are charged at both stages.</summary>
    public IReadOnlySet<Guid?> Moving => _moving;

    public bool IsUnderWay => _moving.Count > 0;

    /// <summary>A policy that is renamed, or joins or leaves a pool, can move as well as one whose own key changes.</summary>
    public void Begin(PolicySet before, PolicySet after)
    {
        static IEnumerable<(Guid? Id, Guid? Root, Enforce Where)> Places(PolicySet set)
        {
            PoolTree tree = new(set.Policies);
            return tree.Roots.SelectMany(root =>
                tree.Subtree(root).Select(policy => (policy.Id, root.Id, root.Enforce))
            );
        }

        if (before.Policies.Concat(after.Policies).All(policy => policy.Enforce == Enforce.Auto))
        {
            return;
        }

        Dictionary<Guid, Enforce> was = Places(before).ToDictionary(place => place.Id!.Value, place => place.Where);
        bool lostOne = was.Keys.Except(after.Policies.Select(policy => policy.Id!.Value)).Any();
        _moving.UnionWith(
            Places(after)
                .Where(place => was.TryGetValue(place.Id!.Value, out Enforce old) ? old != place.Where : lostOne)
                .Select(place => place.Root)
        );
        _began = null;
    }

    /// <summary>Returns whether it has just ended, which calls for a new plan.</summary>
    public bool TryEnd(Plan plan, IEnumerable<Stage> stages, TimeSpan now)
    {
        _began ??= now;
        bool ends =
            IsUnderWay
            && (
                now - _began > Patience
                || stages.All(stage => stage.IsLost(now) || stage.Flows.Count == 0 || stage.Plan == plan)
            );
        if (ends)
        {
            _moving.Clear();
        }

        return ends;
    }
}
