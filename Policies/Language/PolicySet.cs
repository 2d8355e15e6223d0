namespace IOFlow.Policies.Language;

/// <summary>Everything that a policy file says. Names keep the user's spelling, and compare without case.</summary>
/// <param name="NormalizationBytes">An IO counts as ceil(size / this); 0 counts requests.</param>
public sealed record PolicySet(
    int NormalizationBytes,
    SpareRule Spare,
    IReadOnlyList<Share> Shares,
    IReadOnlyList<Vm> Vms,
    IReadOnlyList<Policy> Policies,
    IReadOnlyList<Cap> Caps
)
{
    public const int DefaultNormalizationBytes = 8192;

    public Congestion Congestion { get; init; } = Congestion.Default;

    public Promotion Promotion { get; init; } = Promotion.Default;

    /// <summary>Stages only count what they would hold.</summary>
    public bool OnlyObserves { get; init; }

    /// <summary>For how long usage is kept.</summary>
    public TimeSpan Retention { get; init; } = DefaultRetention;

    public static TimeSpan DefaultRetention { get; } = TimeSpan.FromDays(100);

    /// <summary>Those of the policies and the caps, each with its owner's place in the file.</summary>
    public IEnumerable<(Position Position, Selector Selector)> Selectors =>
        Policies
            .SelectMany(policy => policy.Match.Select(selector => (policy.Position, selector)))
            .Concat(Caps.SelectMany(cap => cap.Match.Select(selector => (cap.Position, selector))));

    public static PolicySet Empty { get; } = new(DefaultNormalizationBytes, SpareRule.ByWeight, [], [], [], []);
}

public enum SpareRule
{
    ByWeight,
    ByMin,
}

/// <summary>Who gets the whole of a policy's budget.</summary>
public enum Per
{
    Policy,
    Vm,
    Disk,
}

/// <summary>The stage at which something is enforced.</summary>
public enum Enforce
{
    Auto,
    Client,
    Server,
}

/// <param name="Capacity">Zero in a currency that was not declared.</param>
/// <param name="Threshold">The latency at which the device is run when it is saturated.</param>
public sealed record Share(string Name, string? Path, Rates Capacity, TimeSpan? Threshold = null)
{
    /// <summary>Never from a file: the controller adds it.</summary>
    public Performance.Calibration? Calibration { get; init; }

    /// <summary>Where its backlog is ordered.</summary>
    public Enforce Enforce { get; init; }

    /// <summary>The size at which IOPS and bytes a second convert.</summary>
    public static int BytesPerIo(int normalizationBytes) =>
        normalizationBytes != 0 ? normalizationBytes : PolicySet.DefaultNormalizationBytes;

    /// <summary>Converted, if it is known only in the other unit.</summary>
    public Rate CapacityIn(Currency currency, int normalizationBytes) =>
        new(
            currency,
            currency == Currency.DeviceNanoseconds ? Rates.WholeDevice
                : Capacity[currency] != 0 ? Capacity[currency]
                : currency == Currency.Bytes ? Capacity.Iops * BytesPerIo(normalizationBytes)
                : Capacity.BytesPerSecond / BytesPerIo(normalizationBytes)
        );
}

public sealed record Vm(string Name, uint? Uid, Guid? Id);

/// <param name="Match">Alternatives; with none, the policy claims no request.</param>
/// <param name="Max">Zero in a currency that is not limited.</param>
public sealed record Policy(
    string Name,
    Guid? Id,
    IReadOnlyList<Selector> Match,
    Rate? Min,
    Rates Max,
    int Weight,
    int Priority,
    Position Position
)
{
    public const int DefaultWeight = 100;
    public const int LowPriority = 1;
    public const int NormalPriority = 4;
    public const int HighPriority = 6;

    /// <summary>The name of the pool that it is in.</summary>
    public string? Parent { get; init; }

    public Per Per { get; init; }

    /// <summary>Where its ceiling, and those of all below it, are charged.</summary>
    public Enforce Enforce { get; init; }

    /// <summary>For its children; null for its parent's rule, or the file's.</summary>
    public SpareRule? Spare { get; init; }

    /// <summary>If not, it has its parent's.</summary>
    public bool SetsPriority { get; init; } = Priority != NormalPriority;

    /// <summary>The scanners that its IO and its descendants' passes, in order and in lower case.</summary>
    public IReadOnlyList<string> Route { get; init; } = [];

    /// <summary>Whether IO that its route cannot scan passes all the same.</summary>
    public bool AllowsUnscanned { get; init; }

    /// <summary>For 99% of its requests. If null, it has its parent's.</summary>
    public TimeSpan? Latency { get; init; }

    public Mark? Mark { get; init; }

    /// <summary>Their base is also its <see cref="Min"/>.</summary>
    public Gears? Gears { get; init; }

    public Burst? Burst { get; init; }

    public bool HasCeiling => !Max.IsZero || Gears is not null;

    /// <summary>What it is billed for when it has no gears.</summary>
    public Rate? FixedRate => Min ?? Max.NonZero().Cast<Rate?>().FirstOrDefault();

    /// <summary>Whether it matches packets, and no storage IO.</summary>
    public bool IsNetwork => Match.Any(selector => selector.Network is not null);

    /// <summary>The storage requests that get its budget. A policy with only a route claims none.</summary>
    public IReadOnlyList<Selector> Claims =>
        IsNetwork
        || (Route.Count > 0 && !AsksForOrder && !SetsPriority && Max.IsZero && Parent is null && Per == Per.Policy)
            ? []
            : Match;

    /// <summary>Whether the policy asks for an order of service, and not only for a ceiling.</summary>
    public bool AsksForOrder =>
        Min is not null || Weight != DefaultWeight || Priority != NormalPriority || Latency is not null;
}

public sealed record Cap(IReadOnlyList<Selector> Match, Rates Max, DateTimeOffset? Expires, Position Position);

/// <summary>One alternative of a match. An empty list matches anything. Paths have forward slashes.</summary>
/// <param name="Vms">As written: an entry may be a range.</param>
public sealed record Selector(
    IReadOnlyList<string> Vms,
    IReadOnlyList<string> Disks,
    IReadOnlyList<string> Files,
    IReadOnlyList<string> Shares,
    Operations Operations
)
{
    /// <summary>Account names, SIDs and wildcards. A domain is followed by a backslash.</summary>
    public IReadOnlyList<string> Users { get; init; } = [];

    /// <summary>As written: an entry may be a range.</summary>
    public IReadOnlyList<string> Hosts { get; init; } = [];

    /// <summary>If given, it fits packets, and no storage IO.</summary>
    public NetworkMatch? Network { get; init; }

    public bool NamesNobody => Vms.Count + Users.Count == 0;

    /// <summary>A policy for VMs, or for everything, must not throttle a guest's own disks a second time.</summary>
    public bool ReachesGuests => Users.Count + Hosts.Count > 0;

    public IEnumerable<string> HostPatterns => Hosts.Count == 0 ? [] : Hosts.SelectMany(NameRange.Expand);

    /// <summary>The VM names and wildcards, with ranges written out.</summary>
    public IEnumerable<string> VmPatterns => Vms.Count == 0 ? [] : Vms.SelectMany(NameRange.Expand);

    /// <summary>The kind of a network stage's devices that has its rules. Only a switch knows which VM sent a packet.</summary>
    public string NetworkDevice(Per per) => Vms.Count > 0 || per == Per.Vm ? "switch" : "adapter";

    public bool MatchesShare(string name, string? path) =>
        Shares.Count == 0 || Shares.Any(pattern => NamePattern.MatchesShare(pattern, name, path));
}

[Flags]
public enum Operations
{
    None = 0,
    Read = 1,
    Write = 2,
    Create = 4,
    Default = Read | Write,
}
