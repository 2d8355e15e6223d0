namespace IOFlow.PowerShell;

[Cmdlet(VerbsCommon.Set, "IOFlowPolicyStore", SupportsShouldProcess = true)]
public sealed class SetPolicyStoreCommand : ChangeCmdlet
{
    [Parameter(HelpMessage = "With Observe, stages count what they would hold, and hold, mark and scan nothing.")]
    public Mode? Mode { get; set; }

    [Parameter(HelpMessage = "A request counts as one IO for each of these bytes, or part of them. 0 counts requests.")]
    public uint? IOPSNormalizationSize { get; set; }

    [Parameter(HelpMessage = "How top-level policies divide what is spare.")]
    public SpareRule? Spare { get; set; }

    [Parameter(HelpMessage = "A request is favoured when it would take more than this part of its latency target.")]
    public double? CongestionFactor { get; set; }

    [Parameter(HelpMessage = "The DSCP of favoured packets.")]
    public int? CongestionDscp { get; set; }

    [Parameter(HelpMessage = "The 802.1p priority of favoured packets.")]
    public int? CongestionPcp { get; set; }

    [Parameter(HelpMessage = "Whether to mark only the direction that carries less data, or both.")]
    public MarkedDirections? CongestionDirections { get; set; }

    [Parameter(HelpMessage = "Which policies with gears shift up first.")]
    public PromotionOrder? PromotionOrder { get; set; }

    [Parameter(HelpMessage = "Gears shift up only while the device is less busy than this.")]
    public double? PromotionBelowPercent { get; set; }

    [Parameter(HelpMessage = "For how long usage is kept, such as '400d'.")]
    [Duration]
    public TimeSpan? Retention { get; set; }

    [Parameter(HelpMessage = "Returns these settings to their defaults, before any others are set.")]
    [ValidateSet("Congestion", "Promotion", "Retention")]
    public string[]? Clear { get; set; }

    private protected override void Run() =>
        Edit(document =>
        {
            JObject file = document.Root;
            Array.ForEach(Clear ?? [], key => file.Remove(key.ToLowerInvariant()));
            file.Put("mode", Choices.Write(Mode));
            file.Put(
                "normalization",
                IOPSNormalizationSize == 0 ? "none" : Quantities.Write(IOPSNormalizationSize, " B")
            );
            file.Put("spare", Choices.Write(Spare));
            file.Put("factor", Quantities.Write(CongestionFactor, ""), within: "congestion");
            file.Put("directions", Choices.Write(CongestionDirections), within: "congestion");
            if ((CongestionDscp ?? CongestionPcp) is not null)
            {
                JObject congestion = (JObject)(file["congestion"] ??= new JObject());
                congestion.Put("dscp", CongestionDscp, within: "mark");
                congestion.Put("pcp", CongestionPcp, within: "mark");
            }

            file.Put("order", Choices.Write(PromotionOrder), within: "promotion");
            file.Put("below", Quantities.Write(PromotionBelowPercent, "%"), within: "promotion");
            file.Put("retention", Quantities.Write(Retention));
        });
}
