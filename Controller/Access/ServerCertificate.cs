using System.Net;
using System.Security.Cryptography;
using System.Security.Cryptography.X509Certificates;
using IOFlow.Protocol;

namespace IOFlow.Controller.Access;

/// <param name="Chain">The intermediate certificates that go with it.</param>
internal sealed record ServerCertificate(X509Certificate2 Own, X509Certificate2Collection Chain)
{
    public string Fingerprint => Protocol.Fingerprint.Of(Own);

    /// <summary>Clients know it by its fingerprint, so neither its names nor its dates matter to them.</summary>
    public static byte[] Create(DateTimeOffset now)
    {
        using ECDsa key = ECDsa.Create(ECCurve.NamedCurves.nistP256);
        CertificateRequest request = new("CN=IOFlow controller", key, HashAlgorithmName.SHA256);
        SubjectAlternativeNameBuilder names = new();
        names.AddDnsName("localhost");
        names.AddIpAddress(IPAddress.Loopback);
        if (Uri.CheckHostName(Dns.GetHostName()) == UriHostNameType.Dns)
        {
            names.AddDnsName(Dns.GetHostName());
        }

        request.CertificateExtensions.Add(names.Build());
        request.CertificateExtensions.Add(
            new X509EnhancedKeyUsageExtension([new Oid("1.3.6.1.5.5.7.3.1")], critical: false)
        );
        using X509Certificate2 certificate = request.CreateSelfSigned(now.AddDays(-1), now.AddYears(30));
        return certificate.Export(X509ContentType.Pkcs12);
    }

    /// <summary>PEM if there is a key file, and otherwise PKCS #12.</summary>
    public static ServerCertificate Read(string path, string? keyPath, string? password)
    {
        try
        {
            X509Certificate2Collection all = [];
            if (keyPath is null)
            {
                all.Import(File.ReadAllBytes(path), password);
            }
            else
            {
                // Windows cannot serve TLS with a key that is only in memory, as one from PEM is.
                using X509Certificate2 pair = password is null
                    ? X509Certificate2.CreateFromPemFile(path, keyPath)
                    : X509Certificate2.CreateFromEncryptedPemFile(path, password, keyPath);
                all.Import(pair.Export(X509ContentType.Pkcs12));
                all.ImportFromPemFile(path);
            }

            X509Certificate2 own = all.FirstOrDefault(each => each.HasPrivateKey)
                ?? throw new IOFlowException($"{path} has no private key; for PEM, name the key's file with --key");
            return new(own, [.. all.Where(each => each.Thumbprint != own.Thumbprint)]);
        }
        catch (Exception error) when (error is CryptographicException or ArgumentException)
        {
            throw new IOFlowException($"cannot use the certificate {path}: {error.Message}", error);
        }
    }
}
