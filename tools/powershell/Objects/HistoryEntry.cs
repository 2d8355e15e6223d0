namespace IOFlow.PowerShell;

public sealed class HistoryEntry
{
    private readonly JToken _entry;

    internal HistoryEntry(JToken entry) => _entry = entry;

    public DateTime? Time => _entry.Time("time");

    public string Who => _entry.Text("who");

    public string Action => _entry.Text("action");

    /// <summary>Null if it did not change the policy set.</summary>
    public long? Generation => _entry.Whole("generation") is > 0 and var generation ? generation : null;

    public string[] Changes => _entry.Texts("changes");
}
