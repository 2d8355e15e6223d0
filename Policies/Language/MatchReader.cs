using System.Net;
using System.Text.RegularExpressions;

namespace IOFlow.Policies.Language;

/// <summary>Reads <c>match</c>, and keeps count of the rules that the file would make.</summary>
internal sealed partial class MatchReader(ProblemList problems)
{
    private static readonly string[] Keys =
    [
        "vms",
        "disks",
        "files",
        "shares",
        "operations",
        "users",
        "hosts",
        "network",
    ];
    private static readonly string[] OperationNames = ["read", "write", "create"];
    private double _rules;

    public Selector[] Read(Node? match)
    {
        if (match is not null && Fields.Items(match).Count == 0)
        {
            problems.Error(match.Position, "'match' is empty; write 'match: {}' to match everything");
        }

        return [.. Fields.Items(match).Select(ReadSelector)];
    }

    private static string ParseVm(string text)
    {
        NameRange.Count(text);
        return text;
    }

    private static string ParseUser(string text) =>
        text.Replace('/', '\\') switch
        {
            _ when Identity.IsVmSid(text) => throw new ProblemException(
                $"'{text}' is a VM's SID; name the VM in 'vms'"
            ),
            _ when Identity.IsSid(text) && !NamePattern.HasWildcard(text) && !Sid().IsMatch(text) =>
                throw new ProblemException($"'{text}' is not a SID like S-1-5-21-1-2-3-1104"),
            string name when name.Split('\\') is [_] or [not ("" or "."), not ""] => name,
            _ => throw new ProblemException($@"'{text}' is not an account like CONTOSO\backup or backup"),
        };

    // Stages compare addresses as text, so an IPv6 address must be in its one canonical spelling.
    private static string ParseHost(string text) =>
        text.StartsWith('.') || text.AsSpan().ContainsAny(@"/\%[")
            ? throw new ProblemException(
                $"'{text}' is not a host's name or IP address; for a subnet write a wildcard like 10.0.1.*"
            )
        : NameRange.Count(text) == 1 && text.Contains(':') && IPAddress.TryParse(text, out IPAddress? address)
            ? $"{address}"
        : text;

    [GeneratedRegex("^S-1(-(0|[1-9][0-9]*))+$", RegexOptions.IgnoreCase)]
    private static partial Regex Sid();

    private static string ParseDisk(string text) =>
        text.AsSpan().ContainsAny('/', '\\')
            ? throw new ProblemException($"a disk is a file name, and '{text}' is a path; use 'files' for paths")
            : text;

    private static string ParseFile(string text)
    {
        string path = text.Replace('\\', '/');
        string[] steps = [.. path.Split('/').Where(step => step is not ("" or "."))];
        if (path is ['/', '/', ..] || steps is [[_, ':', ..], ..] || steps.Contains(".."))
        {
            throw new ProblemException($"'{text}' must be relative to the share, like sql/data.vhdx");
        }

        return string.Join('/', path.EndsWith('/') || steps.Length == 0 ? [.. steps, "**"] : steps);
    }

    private static string ParseShare(string text) =>
        NamePattern.NormalizePath(text) is { Length: > 0 } share
            ? share
            : throw new ProblemException($"'{text}' is not a share's name or path");

    private static Operations ParseOperation(string text) =>
        OperationNames.Contains(text, StringComparer.OrdinalIgnoreCase)
            ? Enum.Parse<Operations>(text, ignoreCase: true)
            : throw new ProblemException($"unknown operation '{text}'; {Suggestion.For(text, OperationNames)}");

    private Selector ReadSelector(Node node)
    {
        if (node.IsBlank)
        {
            problems.Error(node.Position, "this alternative is empty; write {} to match everything");
        }

        Fields fields = new(node, problems, "a match", Keys);
        Operations operations = ReadList(fields, "operations", ParseOperation)
            .Aggregate(Operations.None, (all, one) => all | one);
        Selector selector = new(
            ReadList(fields, "vms", ParseVm),
            ReadList(fields, "disks", ParseDisk),
            ReadList(fields, "files", ParseFile),
            ReadList(fields, "shares", ParseShare),
            operations == Operations.None ? Operations.Default : operations
        )
        {
            Users = ReadList(fields, "users", ParseUser),
            Hosts = ReadList(fields, "hosts", ParseHost),
            Network = ReadNetwork(fields),
        };

        _rules +=
            Math.Max(1, selector.Vms.Sum(vm => (double)NameRange.Count(vm)))
            * Math.Max(1, selector.Users.Count)
            * Math.Max(1, selector.Hosts.Sum(host => (double)NameRange.Count(host)))
            * Math.Max(1, selector.Disks.Count)
            * Math.Max(1, selector.Files.Count)
            * Math.Max(1, selector.Shares.Count)
            * (selector.Network?.RuleCount ?? 1);
        return _rules <= Limits.Rules
            ? selector
            : throw new ProblemException(
                $"the matches are past the limit of {Limits.Rules:N0} combinations of VM, user, host, share, disk and file; use wildcards",
                node.Position
            );
    }

    private NetworkMatch? ReadNetwork(Fields selector)
    {
        if (selector.Raw("network") is not { } node)
        {
            return null;
        }

        if (node.IsBlank)
        {
            problems.Error(node.Position, "'network' is empty; write 'network: {}' to match all packets");
        }

        selector.Refuse("does not go with 'network'", "disks", "files", "shares", "operations", "users");
        Fields fields = new(node, problems, "'network'", ["from", "to", "ports", "protocols"]);
        NetworkMatch match = new(
            [.. ReadList(fields, "from", NetworkReader.ParseSubnet).OfType<IPNetwork>()],
            [.. ReadList(fields, "to", NetworkReader.ParseSubnet).OfType<IPNetwork>()],
            [.. ReadList(fields, "ports", NetworkReader.ParsePorts).OfType<PortRange>()],
            [.. ReadList(fields, "protocols", NetworkReader.ParseProtocol).OfType<IpProtocol>()]
        );
        if (
            match is { From.Count: > 0, To.Count: > 0 }
            && !match
                .From.IntersectBy(match.To.Select(to => to.BaseAddress.AddressFamily), from =>
                    from.BaseAddress.AddressFamily
                )
                .Any()
        )
        {
            fields.Refuse("and 'from' can never both fit: one is IPv4 and the other IPv6", "to");
        }

        return match;
    }

    private T[] ReadList<T>(Fields fields, string key, Func<string, T> parse)
    {
        if (fields.Raw(key) is not { } list)
        {
            return [];
        }

        List<Node> items = Fields.Items(list);
        if (items.Count == 0)
        {
            problems.Error(list.Position, $"'{key}' is empty, which would match nothing; leave it out to match all");
        }

        if (
            items.Find(item => item is Text { IsPlain: true } text && text.Value.AsSpan().ContainsAny(',', ';'))
            is Text joined
        )
        {
            problems.Error(
                joined.Position,
                $"write a list as [{joined.Value.Replace(';', ',')}], or put one name in quotes"
            );
            return [];
        }

        return ReadEach(items, $"an entry of '{key}'", parse);
    }

    private T[] ReadEach<T>(List<Node> items, string what, Func<string, T> parse) =>
        [.. items.Select(item => Fields.Read(item, problems, what, parse)).OfType<T>()];
}
