using System.Net;
using System.Net.Sockets;
using System.Text;
using IOFlow.Policies.Language;
using IOFlow.Protocol;

namespace IOFlow.Slave.Scanning;

/// <summary>A next hop that a slave offers.</summary>
/// <param name="Clamd">Null for AMSI.</param>
public sealed record Scanner(string Name, EndPoint? Clamd)
{
    public const string Form = "[NAME=]unix:PATH|tcp://HOST:PORT|amsi";

    private const int ClamdPort = 3310;
    private const int LongestSocketPath = 107;

    public static Scanner Parse(string text)
    {
        (string given, string address) =
            text.Split('=', 2) is [string first, string rest] && !first.Contains(':')
                ? (first, rest)
                : (HopName.Default, text);
        string name = HopName.Parse(given)
            ?? throw new IOFlowException($"the scanner's name '{given}' is not {HopName.Form}");
        if (address.Equals("amsi", StringComparison.OrdinalIgnoreCase))
        {
            return OperatingSystem.IsWindows()
                ? new(name, null)
                : throw new IOFlowException("AMSI is part of Windows; here, give clamd's address");
        }

        if (address.StartsWith("unix:", StringComparison.OrdinalIgnoreCase) && address.Length > "unix:".Length)
        {
            string path = Path.GetFullPath(address["unix:".Length..]);
            return Encoding.UTF8.GetByteCount(path) <= LongestSocketPath
                ? new(name, new UnixDomainSocketEndPoint(path))
                : throw new IOFlowException(
                    $"the scanner's socket {path} is past the limit of {LongestSocketPath} bytes"
                );
        }

        return
            Uri.TryCreate(address, UriKind.Absolute, out Uri? uri)
            && uri is { Scheme: "tcp", Host.Length: > 0, PathAndQuery: "/", UserInfo: "", Port: not 0 }
            ? new(name, new DnsEndPoint(uri.IdnHost, uri.Port < 0 ? ClamdPort : uri.Port))
            : throw new IOFlowException(
                $"'{text}' is not a scanner like unix:/run/clamav/clamd.ctl, tcp://av1:3310 or amsi"
            );
    }

    internal IScanEngine CreateEngine() => Clamd is null ? new AmsiEngine() : new ClamdEngine(Clamd);
}

/// <param name="Connections">How many scans each stage has under way at each scanner.</param>
/// <param name="Accounts">As which the scanners do their own IO; null for clamd's usual one, if this machine has it.</param>
public sealed record ScanOptions(
    IReadOnlyList<Scanner> Scanners,
    int Connections = ScanOptions.DefaultConnections,
    IReadOnlyList<string>? Accounts = null
)
{
    public const int DefaultConnections = 4;

    /// <summary>Over all of a stage's scanners: the driver's port takes no more.</summary>
    public const int MostConnections = 256;

    public static ScanOptions None { get; } = new([]);

    /// <summary>Throws <see cref="IOFlowException"/> for options that cannot work.</summary>
    /// <param name="identityOf">Null for an account that does not exist.</param>
    internal List<string> CheckAndFindAccounts(Func<string, string?> identityOf)
    {
        if (Scanners.GroupBy(scanner => scanner.Name).FirstOrDefault(same => same.Count() > 1) is { } repeated)
        {
            throw new IOFlowException(
                $"two scanners have the name '{repeated.Key}'; give each its own, as NAME=ADDRESS"
            );
        }

        if (Connections < 1 || (long)Connections * Scanners.Count > MostConnections || Scanners.Count > Limits.Hops)
        {
            throw new IOFlowException(
                $"a slave takes up to {Limits.Hops} scanners, and 1 to {MostConnections} connections to all of them together"
            );
        }

        return Accounts is null
            ?
            [
                .. Scanners.Any(scanner => scanner.Clamd is not null)
                && !OperatingSystem.IsWindows()
                && identityOf("clamav") is { } usual
                    ? [usual]
                    : Array.Empty<string>(),
            ]
            :
            [
                .. Accounts.Select(account =>
                    identityOf(account)
                    ?? throw new IOFlowException($"the scanner's account '{account}' does not exist")
                ),
            ];
    }
}
