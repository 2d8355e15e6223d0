using IOFlow.Policies.Language;

namespace IOFlow.Policies.Routing;

/// <summary>One order of the scanners that suits every route, since a request can take the routes of several policies.</summary>
internal sealed class HopOrder
{
    private readonly Dictionary<string, HashSet<string>> _earlier = [];

    public HopOrder(IEnumerable<Policy> policies)
    {
        List<string> named = [];
        foreach (Policy policy in policies.Where(policy => policy.Route.Count > 0))
        {
            named.AddRange(policy.Route.Where(hop => _earlier.TryAdd(hop, [])));
            foreach ((string first, string then) in policy.Route.Zip(policy.Route.Skip(1)))
            {
                if (_earlier[first].Contains(then))
                {
                    Loop ??= new Problem(
                        policy.Position,
                        $"'{policy.Name}' routes from '{first}' to '{then}', and routes above it lead from '{then}' to '{first}', which is a loop"
                    );
                    continue;
                }

                foreach (string later in named.Where(hop => hop == then || _earlier[hop].Contains(then)))
                {
                    _earlier[later].UnionWith(_earlier[first].Append(first));
                }
            }
        }

        Hops = [.. named.OrderBy(hop => _earlier[hop].Count)];
    }

    public List<string> Hops { get; }

    public Problem? Loop { get; }

    /// <summary>Those that some route puts before it, directly or not.</summary>
    public IReadOnlySet<string> Before(string hop) => _earlier[hop];
}
