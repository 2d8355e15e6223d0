using System.Net;

namespace IOFlow.Controller;

/// <summary>Not a record, whose text would show the passwords.</summary>
public sealed class ControllerSettings
{
    public required string StateFolder { get; init; }

    /// <summary>0 for any free one.</summary>
    public int Port { get; init; }

    /// <summary>Off loopback, it serves TLS only.</summary>
    public IPAddress Listen { get; init; } = IPAddress.Loopback;

    /// <summary>With one, it serves TLS on loopback too. Null for the certificate in the database.</summary>
    public string? CertificateFile { get; init; }

    public string? KeyFile { get; init; }

    public string? CertificatePassword { get; init; }

    /// <summary>A connection string. Null for SQLite, and no standby.</summary>
    public string? Postgres { get; init; }
}
