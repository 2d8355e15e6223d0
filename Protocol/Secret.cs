using System.Security.Cryptography;
using System.Text;
using System.Text.RegularExpressions;

namespace IOFlow.Protocol;

/// <summary>A token's text. It has 256 random bits, so a plain hash of it is safe to store.</summary>
public static partial class Secret
{
    public static string New() => $"ioflow_{RandomNumberGenerator.GetHexString(64, lowercase: true)}";

    public static byte[] Hash(string secret) => SHA256.HashData(Encoding.UTF8.GetBytes(secret));

    /// <param name="source">For the message, which never has the text.</param>
    public static string Parse(string text, string source) =>
        Form().IsMatch(text.Trim())
            ? text.Trim()
            : throw new IOFlowException($"{source} is not a token, which is 'ioflow_' and 64 hexadecimal digits");

    /// <summary>The one in the file, if only its owner can read that; or else a new one, which is put there.</summary>
    public static string Keep(string path) =>
        File.Exists(path)
        && StateFolder.IsPrivate(path)
        && File.ReadAllText(path).Trim() is var kept
        && Form().IsMatch(kept)
            ? kept
            : Renew(path);

    public static string Renew(string path)
    {
        string secret = New();
        StateFolder.Replace(path, Encoding.UTF8.GetBytes($"{secret}\n"));
        return secret;
    }

    [GeneratedRegex("^ioflow_[0-9a-f]{64}$")]
    private static partial Regex Form();
}
