using IOFlow.Policies.Language;

namespace IOFlow.Policies.Performance;

/// <summary>One queue at one site. Amounts are nanoseconds of device time a second.</summary>
/// <param name="Used">What it has lately been given.</param>
/// <param name="Demand">Infinite for "as much as there is".</param>
/// <param name="Floor">The site's part of the queue's floor.</param>
/// <param name="Weight">Of the whole queue.</param>
public sealed record QueueLoad(
    Site Site,
    ulong Queue,
    int Flows,
    double Used,
    double Requests,
    double Demand,
    double Floor,
    double Weight,
    int Priority
)
{
    /// <summary>The mean device time that it has in flight, in nanoseconds.</summary>
    public double InFlight { get; init; }

    /// <summary>What it was given in the last interval alone.</summary>
    public double LatestUsed { get; init; }

    /// <summary>Null if the flows are idle.</summary>
    internal static QueueLoad? Of(
        Site site,
        ulong queue,
        QueueService service,
        DeviceModel model,
        IEnumerable<FlowDemand> all
    )
    {
        FlowDemand[] flows = [.. all.Where(flow => flow.OfDevice() is not { Iops: < 0.1 })];
        if (flows.Length == 0)
        {
            return null;
        }

        double Time(FlowDemand flow, Rates rates) => model.NanosecondsFor(rates, flow);
        Rates Mix(FlowDemand flow) => flow.Rate + flow.RequestSize;
        double TimeOf(Rate rate) =>
            rate.Currency == Currency.DeviceNanoseconds
                ? rate.PerSecond
                : rate.PerSecond
                    * flows.Sum(flow => Time(flow, Mix(flow)))
                    / Math.Max(1, flows.Sum(flow => Mix(flow)[rate.Currency]));
        return new QueueLoad(
            site,
            queue,
            flows.Length,
            flows.Sum(flow => Time(flow, flow.Rate)),
            flows.Sum(flow => flow.Rate.Iops / flow.RequestSize.Iops),
            flows.Sum(flow => flow.OfDevice() is { } demand ? Time(flow, demand) : double.PositiveInfinity),
            TimeOf(service.Floor),
            TimeOf(service.Weight),
            service.Priority
        )
        {
            LatestUsed = flows.Sum(flow => Time(flow, flow.LatestRate)),
            InFlight = flows.Sum(flow => Time(flow, flow.Rate) * flow.LatencySeconds),
        };
    }
}

/// <summary>What one stage in front of the whole device would give each queue at each site.</summary>
public static class DeviceEntitlement
{
    /// <summary>Floors, then priorities, then weights; within a queue, its flows alike.</summary>
    public static Dictionary<QueueLoad, double> Of(IReadOnlyList<QueueLoad> loads, double capacity)
    {
        double floors = loads.Sum(load => Math.Min(load.Floor, load.Demand));
        double Assured(QueueLoad load) =>
            Math.Min(load.Floor, load.Demand) * Math.Min(1, capacity / Math.Max(1, floors));

        double spare = Math.Max(0, capacity - floors);
        Dictionary<QueueLoad, double> entitled = [];
        foreach (IGrouping<int, QueueLoad> peers in loads.GroupBy(load => load.Priority).OrderByDescending(p => p.Key))
        {
            QueueLoad[][] queues = [.. peers.GroupBy(load => load.Queue).Select(queue => queue.ToArray())];
            double[] extras = Divvy.Of(
                spare,
                [
                    .. queues.Select(queue => new Stake(
                        0,
                        queue.Sum(load => load.Demand - Assured(load)),
                        Math.Max(1e-3, queue.Average(load => load.Weight))
                    )),
                ]
            );
            spare = Math.Max(0, spare - extras.Sum());
            foreach ((QueueLoad[] queue, double extra) in queues.Zip(extras))
            {
                double[] parts = Divvy.Of(
                    queue.Sum(Assured) + extra,
                    [.. queue.Select(load => new Stake(Assured(load), load.Demand, load.Flows))]
                );
                queue.Zip(parts).ToList().ForEach(part => entitled[part.First] = part.Second);
            }
        }

        return entitled;
    }
}
