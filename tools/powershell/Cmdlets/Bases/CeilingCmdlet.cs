namespace IOFlow.PowerShell;

/// <summary>The parameters of a ceiling, which policies and caps share.</summary>
public abstract class CeilingCmdlet : MatchCmdlet
{
    [Parameter(HelpMessage = "The ceiling in normalized IOs a second. 0 is none.")]
    [Alias("ThroughputLimit")]
    public double? MaximumIops { get; set; }

    [Parameter(HelpMessage = "The ceiling in bytes a second, such as 10MB. 0 is none.")]
    [Alias("BandwidthLimit")]
    public ulong? MaximumIOBandwidth { get; set; }

    [Parameter(HelpMessage = "The ceiling in percent of each device's time. 0 is none.")]
    public double? MaximumPercent { get; set; }

    private protected void SetCeiling(JObject owner) =>
        Quantities.SetRates(owner, "max", MaximumIops, MaximumIOBandwidth, MaximumPercent);
}
