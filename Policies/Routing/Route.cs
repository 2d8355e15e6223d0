namespace IOFlow.Policies.Routing;

/// <summary>What a route rule adds to a handle's route.</summary>
/// <param name="Hop">Empty for the default hop.</param>
public sealed record Route(string Hop, RouteTerms Terms);

/// <summary>Numbered as on the wire.</summary>
[Flags]
public enum RouteTerms
{
    None = 0,
    AllowsUnscanned = 1,

    /// <summary>Only for a VM that the stage has no rule for.</summary>
    ForRuleMisses = 2,

    /// <summary>The client stage above has taken this hop.</summary>
    TakenUpstream = 4,

    /// <summary>The server stage below takes a hop.</summary>
    ContinuesBelow = 8,

    /// <summary>A scanner's own IO takes no hop.</summary>
    Exempt = 16,
}

/// <summary>What a stage's slave offers.</summary>
/// <param name="Accounts">The identities as which its scanners do their own IO.</param>
/// <param name="RoutesKey">The <see cref="RoutePlan.Key"/> that the stage has acknowledged.</param>
public sealed record Scanners(IReadOnlyList<string> Hops, IReadOnlyList<string> Accounts, string RoutesKey)
{
    public static Scanners None { get; } = new([], [], "");
}
