namespace IOFlow.PowerShell;

/// <summary>A host, as good as the worst of its stages.</summary>
public sealed class HostStatus
{
    private readonly JToken[] _stages;

    internal HostStatus(IEnumerable<JToken> stages) => _stages = [.. stages];

    public string Name => _stages[0].Text("host");

    public string Status =>
        Each("status")
            .OrderBy(status =>
                status switch
                {
                    "LostCommunication" => 0,
                    "Ok" => 2,
                    _ => 1,
                }
            )
            .First();

    public string Error => string.Join("; ", Each("error"));

    /// <summary>Of the policy set that all its stages have acknowledged.</summary>
    public long Generation => _stages.Min(stage => stage.Whole("generation"));

    public string Version => string.Join(", ", Each("slaveVersion"));

    public string[] StageVersions => Each("stageVersion");

    public string[] Roles => Each("role");

    public string[] Volumes => Each("shares");

    public string[] Scanners => Each("scanners");

    public long Held => _stages.Sum(stage => stage.Whole("heldNow"));

    public long InFlight => _stages.Sum(stage => stage.Whole("inFlightNow"));

    public override string ToString() => Name;

    private string[] Each(string key) =>
        [.. _stages.SelectMany(stage => stage.Texts(key)).Where(text => text.Length > 0).Distinct()];
}
