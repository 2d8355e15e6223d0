using System.Collections;

namespace IOFlow.PowerShell;

public sealed class Cap
{
    private readonly JToken _cap;

    internal Cap(JToken cap) => _cap = cap;

    public string AppliesTo => Matches.Describe(_cap);

    public Hashtable[] Match => Matches.ToTables(_cap);

    public double MaximumIops => Quantities.Iops(_cap, "max");

    public ulong MaximumIOBandwidth => Quantities.Bandwidth(_cap, "max");

    public double MaximumPercent => Quantities.Percent(_cap, "max");

    /// <summary>Null for a permanent cap.</summary>
    public DateTime? Expires => _cap.Time("expires");

    public override string ToString() => AppliesTo;
}
