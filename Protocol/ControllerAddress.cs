using System.Text.RegularExpressions;

namespace IOFlow.Protocol;

/// <summary>Where a controller listens.</summary>
public static partial class ControllerAddress
{
    public const int DefaultPort = 7461;

    /// <summary>Enough for the largest policy file, and for the rules that it makes.</summary>
    public const int MessageBytes = 256 * 1024 * 1024;

    public static Uri OnLoopback(int port) => new($"http://127.0.0.1:{port}");

    /// <summary>The file in which a running controller leaves its address.</summary>
    public static string FileIn(string stateFolder) => Path.Combine(stateFolder, "controller.url");

    /// <summary>Takes URLs or HOST[:PORT], with commas between them.</summary>
    public static Uri[] Parse(string text) =>
        [
            .. text.Split(',', StringSplitOptions.RemoveEmptyEntries | StringSplitOptions.TrimEntries)
                .DefaultIfEmpty(text)
                .Select(ParseOne),
        ];

    private static Uri ParseOne(string text)
    {
        bool hasScheme = text.Contains("://", StringComparison.Ordinal);
        if (
            !Uri.TryCreate(hasScheme ? text : $"https://{text}", UriKind.Absolute, out Uri? given)
            || given is not { Scheme: "http" or "https", PathAndQuery: "/", UserInfo: "" }
        )
        {
            throw new IOFlowException($"'{text}' is not a controller address like https://qos1:{DefaultPort}");
        }

        UriBuilder address = new(
            !hasScheme && given.IsLoopback ? Uri.UriSchemeHttp : given.Scheme,
            given.Host,
            Port().IsMatch(text) ? given.Port : DefaultPort
        );
        return given.IsLoopback || address.Scheme == Uri.UriSchemeHttps
            ? address.Uri
            : throw new IOFlowException($"{text} is not on loopback, so it must be https");
    }

    [GeneratedRegex(":[0-9]+/?$")]
    private static partial Regex Port();
}
