namespace IOFlow.PowerShell;

public sealed class Connection
{
    private readonly JToken _greeting;

    internal Connection(Uri controller, JToken greeting) => (Controller, _greeting) = (controller, greeting);

    /// <summary>The one that was active.</summary>
    public Uri Controller { get; }

    public string Version => _greeting.Text("version");

    public string TokenName => _greeting.Text("name");

    public string Role => CultureInfo.InvariantCulture.TextInfo.ToTitleCase(_greeting.Text("role"));
}
