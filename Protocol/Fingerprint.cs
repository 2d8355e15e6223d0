using System.Security.Cryptography;
using System.Security.Cryptography.X509Certificates;

namespace IOFlow.Protocol;

/// <summary>The SHA-256 of a certificate, in lower-case hexadecimal.</summary>
public static class Fingerprint
{
    public static string Of(X509Certificate certificate) =>
        certificate.GetCertHashString(HashAlgorithmName.SHA256).ToLowerInvariant();

    /// <summary>Takes a list with commas, and digits in groups, as OpenSSL and Windows show them.</summary>
    public static string[] Parse(string text) =>
        [
            .. from each in text.Split(',', StringSplitOptions.RemoveEmptyEntries | StringSplitOptions.TrimEntries)
            let digits = string.Concat(each.Where(c => c is not (':' or ' ' or '\u200E')))
            select digits.Length == 64 && digits.All(char.IsAsciiHexDigit)
                ? digits.ToLowerInvariant()
                : throw new IOFlowException(
                    $"a fingerprint is a certificate's SHA-256, in 64 hexadecimal digits{(digits.Length == 40 ? "; this looks like a SHA-1 thumbprint" : "")}"
                ),
        ];
}
