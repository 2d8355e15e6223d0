namespace IOFlow.PowerShell;

public sealed class Alert
{
    private readonly JToken _alert;

    internal Alert(JToken alert) => _alert = alert;

    public DateTime? Time => _alert.Time("time");

    public int? EventId => _alert.Whole("eventId") is > 0 and var id ? (int)id : null;

    public string Kind => _alert.Text("kind");

    /// <summary>Raised, Cleared, or empty for something that happened once.</summary>
    public string State => _alert.Text("state");

    public string Subject => _alert.Text("subject") is { Length: > 0 } subject ? subject : FilePath;

    public string Message => _alert.Text("message") is { Length: > 0 } message ? message : Signature + Error;

    public string InitiatorName => _alert.Text("vm");

    public string InitiatorNodeName => _alert.Text("host");

    public string User => _alert.Text("user");

    public string Volume => _alert.Text("share");

    public string FilePath => _alert.Text("file");

    public string Signature => _alert.Text("signature");

    public string Error => _alert.Text("error");

    public string Scanner => _alert.Text("scanner");

    public string Occasion => _alert.Text("occasion");

    public string Stage => _alert.Text("stage");
}
