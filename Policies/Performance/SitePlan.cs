using IOFlow.Policies.Language;

namespace IOFlow.Policies.Performance;

/// <summary>One device at one stage: a place where policies are enforced.</summary>
/// <param name="Share">The name that the slave gave the share.</param>
/// <param name="Location">The share's path on that machine.</param>
public sealed record Site(string Host, string Stage, uint Device, SiteRole Role, string Share, string Location)
{
    private readonly int _hash = HashCode.Combine(Host, Stage, Device);

    public string Host { get; } = Host;

    public string Stage { get; } = Stage;

    public uint Device { get; } = Device;

    /// <summary>The file system that holds the share, if the slave knows it.</summary>
    public string Volume { get; init; } = "";

    public override int GetHashCode() => _hash;
}

/// <summary>Numbered as on the wire.</summary>
public enum SiteRole
{
    Client = 1,
    Server = 2,
    Guest = 3,
    Network = 4,
}

/// <summary>What a site should have, before demand is taken into account.</summary>
public sealed class SitePlan
{
    /// <summary>The queue of traffic that no policy claims.</summary>
    public const ulong DefaultQueue = 0;

    /// <summary>The share as the policy file declares it, or else just its name.</summary>
    public required Share Share { get; init; }

    public DeviceSettings Settings { get; internal set; } = null!;

    public Dictionary<ulong, Rule> Rules { get; } = [];

    public Dictionary<ulong, QueueService> Queues { get; } = [];

    public Dictionary<ulong, Slice> Buckets { get; } = [];
}

/// <summary>An empty text matches anything.</summary>
/// <param name="Target">A queue or, for a cap, a bucket.</param>
/// <param name="Vm">The identity of a VM or of a user.</param>
public sealed record Rule(
    ulong Rank,
    bool IsCap,
    ulong Target,
    Operations Operations,
    string Vm,
    string File,
    string Disk,
    DateTimeOffset? Expires,
    string Host = ""
)
{
    /// <summary>It fits all reads and writes.</summary>
    public static Rule Everything { get; } = new(0, IsCap: false, 0, Operations.Default, "", "", "", null);

    /// <summary>For a rule that adds a hop, and leaves the choice of a queue to others.</summary>
    public Routing.Route? Route { get; init; }

    /// <summary>At a network stage; null fits any frame.</summary>
    public ConnectionPattern? Connection { get; init; }
}

public sealed record QueueService(Rate Floor, Rate Weight, int Priority, int Size, IReadOnlyList<ulong> Buckets)
{
    /// <summary>Its buckets are charged here even for IO that would be left to another stage.</summary>
    public bool AlwaysCharges { get; init; }

    public Mark? Mark { get; init; }

    /// <summary>The mark answers congestion, and ends when the controller is away.</summary>
    public bool MarkIsLive { get; init; }

    public Latency.Slack? Slack { get; init; }

    public bool Equals(QueueService? other) =>
        other is not null
        && (Floor, Weight, Priority, Size) == (other.Floor, other.Weight, other.Priority, other.Size)
        && (AlwaysCharges, Mark, MarkIsLive, Slack) == (other.AlwaysCharges, other.Mark, other.MarkIsLive, other.Slack)
        && Buckets.SequenceEqual(other.Buckets);

    public override int GetHashCode() => HashCode.Combine(Floor, Weight, Priority, Size);
}

/// <summary>A site's part of a budget.</summary>
/// <param name="Resting">What the site falls back to when the controller is away.</param>
public readonly record struct Slice(Rates Rates, Rates Resting);

/// <param name="Window">Zero for none.</param>
/// <param name="MinimumPieces">A second least depth, in which each 64 KB counts as a request.</param>
/// <param name="ReportActivity">A budget here is divided by demand, so the controller wants to hear of any change.</param>
/// <param name="AskUnknownVms">Some selector may fit a VM or a uid that has not been seen yet.</param>
/// <param name="ServerChargesUsers">A user may connect under another account, which only the server stage sees.</param>
public sealed record DeviceSettings(
    DeviceModel Model,
    TimeSpan Window,
    int MinimumDepth,
    int MinimumPieces,
    int FlowDepth,
    TimeSpan HoldLimit,
    bool ReportActivity,
    bool AskUnknownVms,
    bool ServerChargesUsers
)
{
    /// <summary>It orders a device whose time is divided.</summary>
    public bool HasTurns { get; init; }

    public bool OnlyObserves { get; init; }

    /// <summary>With as many of the device's windows as before.</summary>
    public DeviceSettings With(DeviceTime.CostTable? learned) =>
        learned is null
            ? this
            : this with
            {
                Model = Model with { Learned = learned },
                Window = learned.Window * (Window / Model.Window),
            };
}
