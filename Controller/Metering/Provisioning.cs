using IOFlow.Controller.Flows;
using IOFlow.Controller.Stages;
using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;
using IOFlow.Protocol.Admin;
using IOFlow.Protocol.Metering;

namespace IOFlow.Controller.Metering;

/// <summary>What is used by the mere passing of time: provisioned rates, and the sizes of disks.</summary>
internal static class Provisioning
{
    public static Usage Row(Plan plan, string policyId, string policy, string identity, string disk) =>
        new()
        {
            PolicyId = policyId,
            Policy = policy,
            Identity = identity,
            Vm = FlowListing.VmOf(identity, plan),
            User = identity.Length == 0 ? "" : FlowListing.UserOf(identity, plan),
            Disk = disk,
        };

    /// <param name="raised">The part of the span that budgets have spent above their base, by queue.</param>
    /// <param name="earlier">The rates that policies had before, each with when in the span it ended.</param>
    public static IEnumerable<Usage> Rates(
        Plan plan,
        ulong spanMs,
        ILookup<ulong, (int Gear, ulong Ms)> raised,
        ILookup<Guid?, (Rate Rate, ulong UntilMs)> earlier
    )
    {
        foreach ((ulong? queue, Policy policy, string vm, string disk, Rate rate) in plan.Provisions())
        {
            Usage row = Row(plan, $"{policy.Id}", policy.Name, vm, disk);
            ulong billedMs = 0;
            foreach ((Rate had, ulong untilMs) in earlier[policy.Id])
            {
                row.Gears.Add(TimeAt(0, had, untilMs - billedMs));
                billedMs = untilMs;
            }

            (int Gear, ulong Ms)[] above = queue is { } id ? [.. raised[id]] : [];
            ulong atBase = spanMs - Math.Min(spanMs, billedMs + (ulong)above.Sum(gear => (long)gear.Ms));
            row.Gears.Add(
                from gear in above.Prepend((Gear: 0, Ms: atBase))
                select TimeAt(gear.Gear, policy.Gears?.RateOf(gear.Gear) ?? rate, gear.Ms)
            );
            yield return row;
        }
    }

    /// <summary>Each disk counts once, under the policy of its latest IO.</summary>
    public static IEnumerable<Usage> Sizes(
        Plan plan,
        ulong spanMs,
        IEnumerable<FlowBookmark> flows,
        Inventories inventories
    ) =>
        from flow in flows.Concat(
            inventories.DiskSizes.Select(disk => new FlowBookmark
            {
                Identity = disk.Identity,
                Disk = disk.Name,
                DiskBytes = disk.Bytes,
                ActiveUnixMs = -1,
            })
        )
        where flow.Disk.Length > 0
        group flow by (flow.Identity, flow.Disk.ToUpperInvariant()) into disk
        let megabytes = (disk.Max(each => each.DiskBytes) + (1 << 20) - 1) >> 20
        let latest = disk.MaxBy(each => each.ActiveUnixMs)
        where megabytes > 0 && disk.Any(each => each.ActiveUnixMs != 0)
        select new Usage(Row(plan, latest.PolicyId, latest.Policy, latest.Identity, latest.Disk))
        {
            MegabyteMs = megabytes * spanMs,
        };

    private static GearTime TimeAt(int gear, Rate rate, ulong ms)
    {
        Rates rates = Policies.Language.Rates.Of(rate);
        return new GearTime
        {
            Gear = (uint)gear,
            Iops = rates.Iops,
            BytesPerSecond = rates.BytesPerSecond,
            DeviceTime = rates.DeviceNanoseconds / Policies.Language.Rates.WholeDevice,
            Ms = ms,
        };
    }
}
