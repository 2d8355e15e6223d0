using IOFlow.Policies.Discovery;
using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;

namespace IOFlow.Policies.Elastic;

/// <summary>Who shifts up in one round, given each device's utilization (IOTune, Algorithm 2).</summary>
internal sealed class Promotions
{
    /// <summary>Until then a shift does not show in the flows' mean rates.</summary>
    private static readonly TimeSpan Settling = TimeSpan.FromSeconds(1);

    private readonly Promotion _rule;
    private readonly TimeSpan _now;
    private readonly Dictionary<StorageDevice, double> _utilization = [];
    private readonly List<Contender> _contenders = [];

    public Promotions(
        Plan plan,
        IReadOnlyList<(Site Site, ulong Queue, FlowDemand Demand)> flows,
        IEnumerable<(Gearbox Box, Load Load)> boxes,
        TimeSpan now
    )
    {
        (_rule, _now) = (plan.Set.Promotion, now);
        StorageDevice DeviceOf(Site site) => plan.Storage.DeviceOf(plan.Sites[site].Share);

        // With no known capacity, all that shows is whether some flow must wait for the device.
        bool IsKnown(Site site) => !plan.Sites[site].Share.Capacity.IsZero || plan.Learners.ContainsKey(site);
        foreach (
            (Site site, ulong queue, FlowDemand flow) in flows.Where(flow =>
                flow.Site.Role != SiteRole.Network && plan.Placement.Orders(flow.Site)
            )
        )
        {
            double part =
                !IsKnown(site) ? (flow.OfDevice() is null ? 1 : 0)
                : plan.PoliciesByQueue.GetValueOrDefault(queue)?.Gears is null
                    ? flow.Rate.DeviceNanoseconds / Rates.WholeDevice
                : 0;
            _utilization[DeviceOf(site)] = _utilization.GetValueOrDefault(DeviceOf(site)) + part;
        }

        foreach ((Gearbox box, Load load) in boxes)
        {
            Currency unit = box.Gears.Base.Currency;
            double tokens = Math.Max(1, load.Sum(flow => (flow.Rate + flow.RequestSize)[unit]));
            Contender contender = new(
                box,
                load.Flows.GroupBy(flow => DeviceOf(flow.Site))
                    .ToDictionary(
                        device => device.Key,
                        device =>
                            device
                                .Where(flow => IsKnown(flow.Site))
                                .Sum(flow => (flow.Demand.Rate + flow.Demand.RequestSize).DeviceNanoseconds)
                            / tokens
                            / Rates.WholeDevice
                    )
            );
            _contenders.Add(contender);
            Use(
                contender,
                box.Wanted > 0
                    ? box.Rate
                    : Math.Max(load.Sum(flow => flow.Rate[unit]), now - box.ShiftedAt < Settling ? box.Expected : 0)
            );
        }
    }

    public void Grant()
    {
        List<Contender> wanting = _contenders.FindAll(each => each.Box.GearFor(each.Box.Wanted) > each.Box.Gear);
        while (wanting.Count > 0)
        {
            Contender next = _rule.FairnessFirst
                ? wanting.MinBy(each => each.Box.Gear)!
                : wanting.MaxBy(each =>
                    each.TokensIn(HighestThatFits(each, each.Box.Wanted)) * each.PartOfDevice.Values.Sum() - each.Part
                )!;
            int gear = Math.Min(
                HighestThatFits(next, next.Box.Wanted),
                _rule.FairnessFirst ? next.Box.Gear + 1 : int.MaxValue
            );
            if (gear > next.Box.Gear)
            {
                Shift(next, gear);
            }
            else if (!(_rule.FairnessFirst && MakeRoomFor(next)))
            {
                wanting.Remove(next);
            }

            wanting.RemoveAll(each => each.Box.GearFor(each.Box.Wanted) <= each.Box.Gear);
        }

        foreach (Contender curious in _contenders.Where(each => each.Box.WantsProbe))
        {
            if (HighestThatFits(curious, double.PositiveInfinity) is var gear && gear > curious.Box.Gear)
            {
                curious.Box.Probe(gear, _now);
                Use(curious, curious.Box.Gears.RateOf(gear).PerSecond);
            }
        }
    }

    // Past the paper, which leaves a gear to whoever came first.
    private bool MakeRoomFor(Contender poor)
    {
        int gear = poor.Box.Gear + 1;
        List<Contender> rich = _contenders.FindAll(each =>
            each.Box.Gear > gear
            && each.Tokens > each.Box.Rate / 2
            && each.PartOfDevice.Keys.Any(poor.PartOfDevice.ContainsKey)
        );
        double Reclaimable(StorageDevice device) =>
            rich.Sum(each =>
                (each.Tokens - each.Box.Gears.RateOf(gear).PerSecond) * each.PartOfDevice.GetValueOrDefault(device)
            );
        if (rich.MaxBy(each => each.Box.Gear) is not { } richest || !Fits(poor, poor.TokensIn(gear), Reclaimable))
        {
            return false;
        }

        Shift(richest, richest.Box.Gear - 1);
        return true;
    }

    private bool Fits(Contender contender, double tokens, Func<StorageDevice, double> freed) =>
        contender.PartOfDevice.All(device =>
            _utilization.GetValueOrDefault(device.Key) - freed(device.Key) is var used
            && used < _rule.Utilization
            && used + ((tokens - contender.Tokens) * device.Value) <= 1
        );

    private int HighestThatFits(Contender contender, double wanted)
    {
        int highest = contender.Box.GearFor(wanted);
        while (
            highest > contender.Box.Gear
            && !Fits(contender, Math.Min(wanted, contender.Box.Gears.RateOf(highest).PerSecond), _ => 0)
        )
        {
            highest--;
        }

        return highest;
    }

    private void Shift(Contender contender, int gear)
    {
        Use(
            contender,
            gear > contender.Box.Gear ? contender.TokensIn(gear) : contender.Box.Gears.RateOf(gear).PerSecond
        );
        contender.Box.Shift(gear, _now);
    }

    private void Use(Contender contender, double tokens)
    {
        foreach ((StorageDevice device, double part) in contender.PartOfDevice)
        {
            _utilization[device] = _utilization.GetValueOrDefault(device) + ((tokens - contender.Tokens) * part);
        }

        contender.Tokens = tokens;
    }

    /// <param name="partOfDevice">What one token a second takes of each device.</param>
    private sealed class Contender(Gearbox box, Dictionary<StorageDevice, double> partOfDevice)
    {
        public Gearbox Box => box;

        public Dictionary<StorageDevice, double> PartOfDevice => partOfDevice;

        /// <summary>The rate that it is counted with.</summary>
        public double Tokens { get; set; }

        public double Part => Tokens * partOfDevice.Values.Sum();

        public double TokensIn(int gear) => Math.Min(box.Wanted, box.Gears.RateOf(gear).PerSecond);
    }
}
