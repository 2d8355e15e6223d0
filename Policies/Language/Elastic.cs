namespace IOFlow.Policies.Language;

/// <summary>A ceiling that doubles with demand (IOTune, section 3). Gear 0 is the base.</summary>
public sealed record Gears(Rate Base, int Count)
{
    public Rate RateOf(int gear) => Base with { PerSecond = Base.PerSecond * (1 << gear) };

    public override string ToString() => $"gears from {Base} to {RateOf(Count - 1)}";
}

/// <summary>Credits are earned below the ceiling, and let it rise to this rate. A full balance lasts this long.</summary>
public sealed record Burst(Rate Rate, TimeSpan For);

/// <summary>Who shifts up when a device has no room for all.</summary>
/// <param name="Utilization">The part of a device's capacity from which nobody does.</param>
public sealed record Promotion(bool FairnessFirst, double Utilization)
{
    public static Promotion Default { get; } = new(false, 0.9);
}
