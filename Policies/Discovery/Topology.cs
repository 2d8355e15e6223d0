using IOFlow.Policies.Language;

namespace IOFlow.Policies.Discovery;

/// <summary>What stages cannot find out for themselves (IOFlow, section 3.3.1): the links, and which shares are one device.</summary>
public sealed record Topology(IReadOnlyList<Link> Links, IReadOnlyList<DeclaredDevice> Devices)
{
    public static Topology Empty { get; } = new([], []);
}

/// <summary>Between two machines or switches.</summary>
/// <param name="BytesPerSecond">In each direction.</param>
public sealed record Link(string From, string To, double BytesPerSecond)
{
    public override string ToString() => $"{From} - {To}";
}

/// <param name="Shares">Names, paths and wildcards, as in a match.</param>
/// <param name="Server">The machine that has it, for when no stage there says so.</param>
/// <param name="Capacity">Zero if it is not declared.</param>
public sealed record DeclaredDevice(
    string Name,
    IReadOnlyList<string> Shares,
    string? Server,
    Rates Capacity,
    TimeSpan? Threshold
)
{
    public Position Position { get; init; }

    public bool Holds(Share share) => Shares.Any(pattern => NamePattern.MatchesShare(pattern, share.Name, share.Path));
}
