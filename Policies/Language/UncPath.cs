namespace IOFlow.Policies.Language;

/// <summary>\\server\share\rest, in its parts.</summary>
/// <param name="Rest">Empty, or with a forward slash before each step.</param>
public sealed record UncPath(string Server, string Share, string Rest)
{
    /// <summary>With forward slashes.</summary>
    public string Root => $"//{Server}/{Share}";

    /// <summary>The share, as Windows writes it.</summary>
    public string Name => $@"\\{Server}\{Share}";

    /// <summary>The same for fs1 and fs1.contoso.com, since clients and the server spell it as they like.</summary>
    public UncPath Canonical => this with { Server = HostName.FirstLabel(Server) };

    /// <summary>Takes either slash, and \\?\UNC\. Null for any other kind of path.</summary>
    public static UncPath? Parse(string path)
    {
        string[] steps = path.Replace('\\', '/').TrimEnd('/').Split('/');
        if (
            steps is ["", "", "?" or ".", string kind, .. string[] remote]
            && kind.Equals("UNC", StringComparison.OrdinalIgnoreCase)
        )
        {
            steps = ["", "", .. remote];
        }

        return steps is ["", "", not ("" or "?" or ".") and string server, not "" and string share, .. string[] rest]
            ? new UncPath(server, share, string.Concat(rest.Select(step => $"/{step}")))
            : null;
    }

    /// <summary>With forward slashes.</summary>
    public override string ToString() => Root + Rest;
}
