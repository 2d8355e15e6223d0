namespace IOFlow.PowerShell;

/// <summary>What holds for all policies. A null setting has the controller's default.</summary>
public sealed class PolicyStore
{
    private readonly JToken _file;

    internal PolicyStore(Document document) => (_file, Generation) = (document.Root, document.Generation);

    public long Generation { get; }

    public Mode Mode => Choices.Read<Mode>(_file, "mode") ?? Mode.Enforce;

    /// <summary>0 if requests are counted whatever their size.</summary>
    public uint IOPSNormalizationSize =>
        _file.Text("normalization") is var size and not "none" ? (uint)Quantities.Bytes(size) : 0;

    public SpareRule Spare => Choices.Read<SpareRule>(_file, "spare") ?? SpareRule.ByWeight;

    public double? CongestionFactor => (double?)_file["congestion"]?["factor"];

    public int? CongestionDscp => (int?)_file["congestion"]?["mark"]?["dscp"];

    public int? CongestionPcp => (int?)_file["congestion"]?["mark"]?["pcp"];

    public MarkedDirections? CongestionDirections => Choices.Read<MarkedDirections>(_file["congestion"], "directions");

    public PromotionOrder? PromotionOrder => Choices.Read<PromotionOrder>(_file["promotion"], "order");

    public double? PromotionBelowPercent =>
        _file["promotion"] is { } promotion ? Quantities.Percent(promotion, "below") : null;

    public TimeSpan? Retention => Quantities.Duration(_file, "retention");
}
