using System.Collections;

namespace IOFlow.PowerShell;

/// <summary>A rate of 0 is none, as in Windows Storage QoS. Anything else that the policy does not set is null.</summary>
public sealed class Policy
{
    private const int DefaultWeight = 100;

    private readonly JToken _policy;

    internal Policy(JToken policy) => _policy = policy;

    public string Name => _policy.Text("name");

    public Guid PolicyId => Guid.Parse(_policy.Text("id"));

    public string? ParentPolicy => (string?)_policy["parent"];

    public PolicyType PolicyType =>
        _policy.Text("per") switch
        {
            "disk" => PolicyType.Dedicated,
            "vm" => PolicyType.PerVM,
            _ => PolicyType.Aggregated,
        };

    public string AppliesTo => Matches.Describe(_policy);

    public Hashtable[] Match => Matches.ToTables(_policy);

    public double MinimumIops => Quantities.Iops(_policy, "min");

    public ulong MinimumIOBandwidth => Quantities.Bandwidth(_policy, "min");

    public double MinimumPercent => Quantities.Percent(_policy, "min");

    public double MaximumIops => Quantities.Iops(_policy, "max");

    public ulong MaximumIOBandwidth => Quantities.Bandwidth(_policy, "max");

    public double MaximumPercent => Quantities.Percent(_policy, "max");

    public int Weight => (int?)_policy["weight"] ?? DefaultWeight;

    public string? Priority => (string?)_policy["priority"];

    public TimeSpan? Latency => Quantities.Duration(_policy, "latency");

    public double GearBaseIops => Quantities.Iops(_policy["gears"], "base");

    public ulong GearBaseIOBandwidth => Quantities.Bandwidth(_policy["gears"], "base");

    public int? GearCount => (int?)_policy["gears"]?["count"];

    public double BurstIops => Quantities.Iops(_policy["burst"], "rate");

    public ulong BurstIOBandwidth => Quantities.Bandwidth(_policy["burst"], "rate");

    public TimeSpan? BurstDuration => Quantities.Duration(_policy["burst"], "for");

    public SpareRule? Spare => Choices.Read<SpareRule>(_policy, "spare");

    public Enforcement Enforce => Choices.Read<Enforcement>(_policy, "enforce") ?? Enforcement.Auto;

    public string[] Route => _policy.Texts("route");

    public UnscannedAction Unscanned => Choices.Read<UnscannedAction>(_policy, "unscanned") ?? UnscannedAction.Deny;

    public int? Dscp => (int?)_policy["mark"]?["dscp"];

    public int? Pcp => (int?)_policy["mark"]?["pcp"];

    public override string ToString() => Name;
}
