namespace IOFlow.PowerShell;

public class Token
{
    private readonly JToken _token;

    internal Token(JToken token) => _token = token;

    public string Name => _token.Text("name");

    public string Role => CultureInfo.InvariantCulture.TextInfo.ToTitleCase(_token.Text("role"));

    public string Status => _token.Text("status");

    public DateTime? Created => _token.Time("created");

    public DateTime? Expires => _token.Time("expires");

    public string HostName => _token.Text("host");

    public override string ToString() => Name;
}

/// <summary>A token that has just been made. Its secret cannot be shown again.</summary>
public sealed class IssuedToken : Token
{
    internal IssuedToken(JToken reply)
        : base(reply["token"]!) => (Secret, Fingerprint) = (reply.Text("secret"), reply.Text("fingerprint"));

    public string Secret { get; }

    public string Fingerprint { get; }
}
