namespace IOFlow.Simulator.Papers;

/// <summary>A simulated figure, and the bound that it should keep, if it has one.</summary>
public sealed record Target(string Name, double Measured, string Unit, double? AtLeast = null, double? AtMost = null)
{
    public bool? Met =>
        AtLeast is { } least ? Measured >= least
        : AtMost is { } most ? Measured <= most
        : null;
}
