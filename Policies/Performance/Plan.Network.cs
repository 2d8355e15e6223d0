using IOFlow.Policies.Language;
using IOFlow.Policies.Latency;

namespace IOFlow.Policies.Performance;

// The part of a plan for the devices of network stages.
public sealed partial class Plan
{
    private static readonly Share NetworkShare = new("network", null, default);

    /// <summary>Only the proportions matter: 10 Gbps, so that the window is 1 MB.</summary>
    private static readonly DeviceModel Wire = new(NetworkShare with { Capacity = new Rates(0, 1.25e9) }, 0);
    private static readonly TimeSpan PacketWindow = TimeSpan.FromSeconds((1 << 20) / 1.25e9);

    /// <summary>A packet that is held longer has been sent again by TCP, and is dropped.</summary>
    private static readonly TimeSpan PacketHoldLimit = TimeSpan.FromMilliseconds(200);

    /// <summary>The queue that a lane's packets take at its sender's adapters, unless a policy claims them.</summary>
    public static ulong QueueOf(Lane lane) => Hash($"{lane} lane");

    private void FinishNetwork(Site site, SitePlan plan)
    {
        bool ordered = plan.Queues.Keys.Any(queue => PoliciesByQueue[queue].AsksForOrder);
        foreach ((Lane lane, ConnectionPattern packets) in site.Share == "adapter" ? Paths.PacketsFrom(site.Host) : [])
        {
            AddRule(
                plan,
                Rule.Everything with
                {
                    Rank = ulong.MaxValue - 1,
                    Target = QueueOf(lane),
                    Connection = packets,
                }
            );
            plan.Queues[QueueOf(lane)] = BestEffort();
        }

        AddDefaults(plan, []);
        plan.Settings = new DeviceSettings(
            Wire,
            ordered ? PacketWindow : TimeSpan.Zero,
            MinimumDepth,
            MinimumPieces: 0,
            FlowDepth: 0,
            PacketHoldLimit,
            _divided.Contains(site),
            AskUnknownVms: false,
            ServerChargesUsers: false
        )
        {
            OnlyObserves = Set.OnlyObserves,
        };
    }
}
