using IOFlow.Controller.Stages;
using IOFlow.Policies.Discovery;
using IOFlow.Policies.Performance;
using static System.FormattableString;

namespace IOFlow.Controller.Flows;

/// <summary>Why a flow gets less than its floor.</summary>
internal sealed class Shortage(Fleet fleet, Plan plan)
{
    /// <summary>Headers take the rest.</summary>
    private const double FullLink = 0.85;

    private readonly Dictionary<Hop, double> _onLinks = Traffic.OnLinks(fleet, plan);
    private readonly ILookup<StorageDevice, Traffic> _onDevices = Traffic
        .Of(fleet)
        .ToLookup(flow => plan.Storage.DeviceOf(plan.Sites[flow.Site].Share));
    private readonly Dictionary<StorageDevice, string> _causes = [];

    public string CauseFor(Traffic flow)
    {
        StorageDevice device = plan.Storage.DeviceOf(plan.Sites[flow.Site].Share);
        Hop[] full =
        [
            .. flow.Path(plan)
                .SelectMany(hop => new[] { hop, hop.Reversed })
                .Where(hop => _onLinks.GetValueOrDefault(hop) >= FullLink * hop.Link.BytesPerSecond),
        ];
        return full.Length > 0 ? $"the link {full[0]} is full"
            : _causes.TryGetValue(device, out string? cause) ? cause
            : _causes[device] = CauseAt(device);
    }

    private string CauseAt(StorageDevice device)
    {
        double delivered = 100 * FlowListing.PerSecond([.. _onDevices[device]], flow => flow.DeviceNs) / 1e9;
        return device.Shares[0].Capacity.IsZero
                ? $"the floors on {device.Name} ask for more than it delivers, and with no known capacity none was refused"
            : delivered < 95
                ? Invariant($"{device.Name} delivers {delivered:0}% of its capacity: ")
                    + "it has slowed, or has load from machines without a stage"
            : $"the floors in use on {device.Name} add up to more than its capacity, for requests of these sizes";
    }
}
