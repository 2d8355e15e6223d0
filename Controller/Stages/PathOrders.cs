using IOFlow.Policies.Latency;
using IOFlow.Policies.Performance;
using Wire = IOFlow.Protocol.Control;

namespace IOFlow.Controller.Stages;

/// <summary>From a round's orders to what each stage's slave is to probe and mark.</summary>
internal sealed class PathOrders(Plan plan, LatencyOrders orders, IEnumerable<Stage> stages)
{
    private readonly ILookup<string, Lane> _bySender = orders.Marked.ToLookup(lane => lane.Sender);
    private readonly ILookup<string, Stage> _byHost = (orders.Marked.Count > 0 ? stages : []).ToLookup(stage =>
        stage.Registration.Host
    );

    public Wire.Paths For(Stage stage) =>
        new()
        {
            Probes =
            {
                from site in orders.Probed.Count > 0 ? stage.Flows.Keys.Where(orders.Probed.Contains) : []
                let server = plan.Paths.ServerOf(site)!
                where plan.Paths.EndpointOf(server.Host) is not null
                group new Wire.ProbedDevice { Stage = server.Stage, Device = server.Device } by server.Host into devices
                select new Wire.ProbedServer
                {
                    Host = devices.Key,
                    Endpoint = $"{plan.Paths.EndpointOf(devices.Key)}",
                    Devices = { devices.Distinct() },
                },
            },
            Lanes =
            {
                from lane in _bySender[stage.Registration.Host]
                where stage.Registration.Role == (lane.IsRequests ? Wire.Role.Client : Wire.Role.Server)
                let address = AddressOfReceiver(lane)
                where address is not null
                orderby address
                select new Wire.Lane { Address = address, Mark = Messages.Of(plan.Set.Congestion.Mark) },
            },
        };

    private string? AddressOfReceiver(Lane lane) =>
        lane.IsRequests
            ? plan.Paths.EndpointOf(lane.Server)?.Address.ToString()
            : _byHost[lane.Client]
                .Select(stage => stage.Paths.AddressTowards(lane.Server))
                .FirstOrDefault(address => address is not null);
}
