namespace IOFlow.Policies.Performance;

/// <summary>A device whose backlog is ordered: at its server or guest stage or, with none, at every client stage.</summary>
public sealed record SharedDevice(IReadOnlyList<Site> Sites, DeviceModel Model, TimeSpan? Threshold)
{
    /// <summary>Whether the controller sets its windows in every round.</summary>
    public bool IsSteered => Sites.Count > 1 || Threshold is not null;
}
