using System.Runtime.InteropServices;
using System.Text.RegularExpressions;

namespace IOFlow.PowerShell;

/// <summary>The controllers of one fleet, how to know them, and a token. Found as the command line finds them.</summary>
internal sealed class ControllerAccess
{
    private const int DefaultPort = 7461;

    private ControllerAccess(IEnumerable<string> addresses, IEnumerable<string> fingerprints, string? token)
    {
        Addresses = [.. Split(addresses).DefaultIfEmpty("").Select(ParseAddress).Distinct()];
        Fingerprints = [.. Split(fingerprints).Select(ParseFingerprint)];
        Token = token?.Trim()
            ?? throw Failure.BadInput("A token is needed: give -Token or -StateFolder, or set IOFLOW_TOKEN.");
        if (!Regex.IsMatch(Token, "^ioflow_[0-9a-f]{64}$"))
        {
            throw Failure.BadInput("That is not a token, which is 'ioflow_' and 64 hexadecimal digits.");
        }
    }

    public Uri[] Addresses { get; }

    /// <summary>With none, a certificate must be one that this machine trusts.</summary>
    public string[] Fingerprints { get; }

    public string Token { get; }

    private static string DefaultFolder =>
        RuntimeInformation.IsOSPlatform(OSPlatform.Windows)
            ? Path.Combine(
                Environment.GetFolderPath(Environment.SpecialFolder.CommonApplicationData),
                "IOFlow",
                "controller"
            )
            : "/var/lib/ioflow";

    public static ControllerAccess Find(
        string[]? addresses = null,
        string[]? fingerprints = null,
        string? token = null,
        string? folder = null
    )
    {
        token ??= folder is null ? Variable("IOFLOW_TOKEN") : Read(folder, "admin.token");
        addresses ??= folder is null && Variable("IOFLOW_CONTROLLER") is { } named ? [named] : null;
        if (addresses is null && (folder is not null || token is null))
        {
            folder ??= DefaultFolder;
            return new(
                [Read(folder, "controller.url")],
                fingerprints ?? [Read(folder, "controller.fingerprint")],
                token ?? Read(folder, "admin.token")
            );
        }

        return new(addresses ?? ["127.0.0.1"], fingerprints ?? [Variable("IOFLOW_FINGERPRINT") ?? ""], token);
    }

    private static string? Variable(string name) =>
        Environment.GetEnvironmentVariable(name) is { Length: > 0 } text ? text : null;

    private static IEnumerable<string> Split(IEnumerable<string> lists) =>
        lists.SelectMany(list => list.Split(',')).Select(item => item.Trim()).Where(item => item.Length > 0);

    private static string Read(string folder, string name)
    {
        try
        {
            return File.ReadAllText(Path.Combine(folder, name));
        }
        catch (IOException error) when (error is FileNotFoundException or DirectoryNotFoundException)
        {
            throw Failure.Unreachable(
                $"No controller is running with the state folder {folder}; name one with Connect-IOFlow."
            );
        }
        catch (UnauthorizedAccessException)
        {
            throw new Failure(
                "AccessDenied",
                ErrorCategory.PermissionDenied,
                $"Only the controller's account can read {folder}; run as that account, or give Connect-IOFlow a token."
            );
        }
    }

    private static Uri ParseAddress(string text)
    {
        bool hasScheme = text.Contains("://");
        if (
            !Uri.TryCreate(hasScheme ? text : $"https://{text}", UriKind.Absolute, out Uri? given)
            || given is not { Scheme: "http" or "https", PathAndQuery: "/", UserInfo: "" }
        )
        {
            throw Failure.BadInput($"'{text}' is not a controller address like https://qos1:{DefaultPort}.");
        }

        string scheme = !hasScheme && given.IsLoopback ? "http" : given.Scheme;
        return given.IsLoopback || scheme == "https"
            ? new UriBuilder(scheme, given.Host, Regex.IsMatch(text, ":[0-9]+/?$") ? given.Port : DefaultPort).Uri
            : throw Failure.BadInput($"{text} is not on loopback, so it must be https.");
    }

    // Windows' certificate dialog starts what is copied from it with U+200E.
    private static string ParseFingerprint(string text) =>
        Regex.Replace(text, "[: \u200E]", "").ToLowerInvariant() is var digits
        && Regex.IsMatch(digits, "^[0-9a-f]{64}$")
            ? digits
            : throw Failure.BadInput(
                $"A fingerprint is a certificate's SHA-256, in 64 hexadecimal digits{(digits.Length == 40 ? "; this looks like a SHA-1 thumbprint" : "")}."
            );
}
