namespace IOFlow.Policies.Language;

/// <summary>The most that a policy file may hold. docs/policy-file.md states them.</summary>
public static class Limits
{
    public const int FileBytes = 64 * 1024 * 1024;
    public const int Nesting = 32;

    /// <summary>Entries in one list or map, and so the number of policies.</summary>
    public const int Entries = 200_000;

    /// <summary>Keys and values in all, counting what aliases repeat.</summary>
    public const int Values = 6_000_000;

    public const int TextLength = 1024;
    public const int RangeWidth = 100_000;

    /// <summary>Combinations of VM, share, disk and file over all selectors, with ranges written out.</summary>
    public const int Rules = 1_000_000;

    /// <summary>Comparisons of characters between overlapping wildcards, in the search for shadowed policies.</summary>
    public const long WildcardWork = 200_000_000;

    public const int PoolDepth = 100;

    /// <summary>Along one path of pools. A queue has at most 64 buckets.</summary>
    public const int NestedCeilings = 60;

    /// <summary>The different scanners that routes name. A stage has room for 31 while it runs.</summary>
    public const int Hops = 16;

    public const int Gears = 16;
    public const int Weight = 1_000_000;
    public const int Errors = 10_000;

    public static TimeSpan Burst { get; } = TimeSpan.FromDays(1);

    public static TimeSpan Retention { get; } = TimeSpan.FromDays(3660);
}
