namespace IOFlow.PowerShell;

/// <summary>The parameters that New-IOFlowPolicy and Set-IOFlowPolicy share.</summary>
public abstract class PolicyCmdlet : CeilingCmdlet
{
    [Parameter(HelpMessage = "The floor in normalized IOs a second. 0 is none.")]
    [Alias("ThroughputReservation")]
    public double? MinimumIops { get; set; }

    [Parameter(HelpMessage = "The floor in bytes a second. 0 is none.")]
    public ulong? MinimumIOBandwidth { get; set; }

    [Parameter(HelpMessage = "The floor in percent of each device's time. 0 is none.")]
    public double? MinimumPercent { get; set; }

    [Parameter(
        HelpMessage = "Aggregated, the default, is one budget for all. Dedicated is one for each disk, and PerVM for each VM."
    )]
    public PolicyType? PolicyType { get; set; }

    [Parameter(HelpMessage = "The pool that it is in: a policy, its name or its id.")]
    [ArgumentCompleter(typeof(PolicyCompleter))]
    public string? ParentPolicy { get; set; }

    [Parameter(HelpMessage = "Its part of what is left when the floors are met. The default is 100.")]
    public int? Weight { get; set; }

    [Parameter(HelpMessage = "A higher priority takes all the spare capacity that it wants, but nobody's floor.")]
    [ValidateSet("Low", "Normal", "High", "0", "1", "2", "3", "4", "5", "6", "7")]
    public string? Priority { get; set; }

    [Parameter(HelpMessage = "The latency target for 99% of its requests, such as 10ms.")]
    [Duration]
    public TimeSpan? Latency { get; set; }

    [Parameter(HelpMessage = "The lowest gear, in normalized IOs a second. Each further gear doubles it.")]
    public double? GearBaseIops { get; set; }

    [Parameter(HelpMessage = "The lowest gear, in bytes a second.")]
    public ulong? GearBaseIOBandwidth { get; set; }

    [Parameter(HelpMessage = "How many gears there are.")]
    public int? GearCount { get; set; }

    [Parameter(HelpMessage = "The rate of a burst above -MaximumIops.")]
    public double? BurstIops { get; set; }

    [Parameter(HelpMessage = "The rate of a burst above -MaximumIOBandwidth.")]
    public ulong? BurstIOBandwidth { get; set; }

    [Parameter(HelpMessage = "For how long a burst can last.")]
    [Duration]
    public TimeSpan? BurstDuration { get; set; }

    [Parameter(HelpMessage = "For a pool: how its children divide what is spare.")]
    public SpareRule? Spare { get; set; }

    [Parameter(HelpMessage = "The stage that charges its ceiling.")]
    public Enforcement? Enforce { get; set; }

    [Parameter(HelpMessage = "The malware scanners that its IO goes through, in order.")]
    public string[]? Route { get; set; }

    [Parameter(HelpMessage = "What happens to IO that cannot be scanned.")]
    public UnscannedAction? Unscanned { get; set; }

    [Parameter(HelpMessage = "For packets: the DSCP to mark them with.")]
    public int? Dscp { get; set; }

    [Parameter(HelpMessage = "For packets: the 802.1p priority to mark them with.")]
    public int? Pcp { get; set; }

    [Parameter(HelpMessage = "Puts it just ahead of this policy. The first policy that fits a request wins.")]
    [ArgumentCompleter(typeof(PolicyCompleter))]
    public string? Before { get; set; }

    [Parameter(HelpMessage = "Puts it just behind this policy.")]
    [ArgumentCompleter(typeof(PolicyCompleter))]
    public string? After { get; set; }

    private protected void SetKeys(Document document, JObject policy)
    {
        SetCeiling(policy);
        Quantities.SetRate(
            policy,
            "min",
            "-MinimumIops, -MinimumIOBandwidth and -MinimumPercent",
            MinimumIops,
            MinimumIOBandwidth,
            MinimumPercent
        );
        policy.Put(
            "per",
            PolicyType switch
            {
                null => null,
                PowerShell.PolicyType.Dedicated => "disk",
                PowerShell.PolicyType.PerVM => "vm",
                _ => "policy",
            }
        );
        policy.Put(
            "parent",
            document.Policies.FirstOrDefault(pool => Names.Same(pool.Text("id"), ParentPolicy ?? "-"))?.Text("name")
                ?? ParentPolicy
        );
        policy.Put("weight", Weight);
        policy.Put("priority", Priority);
        policy.Put("latency", Quantities.Write(Latency));
        policy.Put("count", GearCount, within: "gears");
        SetRateWithin(
            policy,
            "gears",
            "base",
            "-GearBaseIops and -GearBaseIOBandwidth",
            GearBaseIops,
            GearBaseIOBandwidth
        );
        policy.Put("for", Quantities.Write(BurstDuration), within: "burst");
        SetRateWithin(policy, "burst", "rate", "-BurstIops and -BurstIOBandwidth", BurstIops, BurstIOBandwidth);
        policy.Put("spare", Choices.Write(Spare));
        policy.Put("enforce", Choices.Write(Enforce));
        policy.Put("route", Route);
        policy.Put("unscanned", Choices.Write(Unscanned));
        policy.Put("dscp", Dscp, within: "mark");
        policy.Put("pcp", Pcp, within: "mark");
    }

    /// <summary>Puts the policies, in their order, where -Before or -After says. False if neither is given.</summary>
    private protected bool Place(Document document, params JObject[] policies)
    {
        if ((Before ?? After) is not { } name)
        {
            return false;
        }

        JObject mark =
            Before is null || After is null
                ? document.PolicyNamed(name)
                : throw Failure.BadInput("Give -Before or -After, but not both.");
        if (policies.Contains(mark))
        {
            throw Failure.BadInput($"'{name}' cannot be put beside itself.");
        }

        Array.ForEach(policies, policy => document.Policies.Remove(policy));
        Action<object> add = Before is null ? mark.AddAfterSelf : mark.AddBeforeSelf;
        add(policies);
        return true;
    }

    // A rate that is set to 0 takes the rest of its map with it.
    private static void SetRateWithin(
        JObject policy,
        string map,
        string key,
        string what,
        double? iops,
        ulong? bandwidth
    )
    {
        if ((iops ?? bandwidth) is not null)
        {
            JObject inner = (JObject)(policy[map] ??= new JObject());
            Quantities.SetRate(inner, key, what, iops, bandwidth);
            if (inner[key] is null)
            {
                policy.Remove(map);
            }
        }
    }
}
