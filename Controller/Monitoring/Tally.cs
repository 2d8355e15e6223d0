using IOFlow.Controller.Flows;
using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;
using IOFlow.Protocol.Monitoring;

namespace IOFlow.Controller.Monitoring;

/// <summary>A sum of flows. The times are nanoseconds spent in each second, so that they add up.</summary>
internal readonly record struct Tally(
    int Flows,
    double Requests,
    Rates Amounts,
    double Held,
    double Network,
    double Device
)
{
    public static Tally operator +(Tally a, Tally b) =>
        new(
            a.Flows + b.Flows,
            a.Requests + b.Requests,
            a.Amounts + b.Amounts,
            a.Held + b.Held,
            a.Network + b.Network,
            a.Device + b.Device
        );

    /// <summary>From what the stages say of one opener's IO, in one queue on one share.</summary>
    public static Tally Of(IEnumerable<FlowListing.Part> path)
    {
        (Tally sum, double belowClient, double passedOn) = (default, 0, 0);
        foreach (FlowListing.Part part in path)
        {
            FlowInterval recent = part.Recent;
            double held = recent.PerSecond(flow => flow.TimeHeld.TotalNs);
            double below = recent.PerSecond(flow => flow.TimeBelow.TotalNs);
            bool isServer = part.Flow.Site.Role == SiteRole.Server;
            sum += new Tally { Held = held, Device = isServer ? below : 0 };
            (belowClient, passedOn) = (belowClient + (isServer ? 0 : below), passedOn + (isServer ? held + below : 0));

            // A request that crosses two stages counts at the one that charges it.
            if (!part.Counters.GovernedUpstream)
            {
                Rates amounts = new(
                    recent.PerSecond(flow => flow.NormalizedIos),
                    recent.PerSecond(flow => flow.Bytes),
                    recent.PerSecond(flow => flow.DeviceNs)
                );
                sum += new Tally
                {
                    Flows = 1,
                    Requests = recent.Requests / recent.Seconds,
                    Amounts = amounts,
                };
            }
        }

        return passedOn > 0
            ? sum with
            {
                Network = Math.Max(0, belowClient - passedOn),
            }
            : sum with
            {
                Device = belowClient,
            };
    }

    public Load ToLoad() =>
        new()
        {
            Flows = (uint)Flows,
            Iops = Math.Round(Requests, 1),
            NormalizedIops = Math.Round(Amounts.Iops, 1),
            BytesPerSecond = Math.Round(Amounts.BytesPerSecond),
            DeviceTime = Math.Round(Amounts.DeviceNanoseconds / Rates.WholeDevice, 5),
            HeldMs = MeanMs(Held),
            NetworkMs = MeanMs(Network),
            DeviceMs = MeanMs(Device),
        };

    private double MeanMs(double nanoseconds) => Requests > 0 ? Math.Round(nanoseconds / Requests / 1e6, 3) : 0;
}
