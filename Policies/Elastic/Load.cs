using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;

namespace IOFlow.Policies.Elastic;

/// <summary>The flows that pay at one ceiling in a round.</summary>
/// <param name="Spent">What they have been given since the last round.</param>
internal sealed record Load(ulong Id, Policy Policy, IReadOnlyList<(Site Site, FlowDemand Demand)> Flows, Rates Spent)
{
    public double Sum(Func<FlowDemand, double> each) => Flows.Sum(flow => each(flow.Demand));
}
