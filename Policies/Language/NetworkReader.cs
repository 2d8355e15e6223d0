using System.Net;
using System.Net.Sockets;

namespace IOFlow.Policies.Language;

/// <summary>The values of <c>network</c> and <c>mark</c>, and what a policy for packets may have.</summary>
internal static class NetworkReader
{
    private static readonly string[] ProtocolNames = ["tcp", "udp", "icmp", "icmpv6", "gre"];
    private static readonly string[] StorageKeys =
    [
        "parent",
        "min",
        "latency",
        "route",
        "enforce",
        "spare",
        "gears",
        "burst",
    ];

    // IPAddress also takes 10.1 for 10.0.0.1, and 010 as octal.
    public static IPNetwork? ParseSubnet(string text)
    {
        string[] parts = text.Split('/', 2);
        if (
            !IPAddress.TryParse(parts[0], out IPAddress? address)
            || parts[0].AsSpan().ContainsAny('%', '[')
            || (address.AddressFamily == AddressFamily.InterNetwork && $"{address}" != parts[0])
        )
        {
            throw new ProblemException(
                $"'{text}' is not an address or a subnet like 10.0.1.7, 10.0.1.0/24 or fd00::/64"
            );
        }

        byte[] bytes = address.GetAddressBytes();
        int prefix = parts is [_, { } length] ? (int)Units.ParseWhole(length, 0, 8 * bytes.Length) : 8 * bytes.Length;
        IPAddress start = new([
            .. bytes.Select((part, i) => (byte)(part & (0xFF00 >> Math.Clamp(prefix - (8 * i), 0, 8)))),
        ]);
        return start.Equals(address)
            ? new IPNetwork(address, prefix)
            : throw new ProblemException(
                $"'{text}' is ambiguous: write {address} for the one address, or {start}/{prefix} for its subnet"
            );
    }

    public static PortRange? ParsePorts(string text)
    {
        int[] ends =
        [
            .. text.Split(["..", "-"], 2, StringSplitOptions.TrimEntries)
                .Select(end =>
                    end.Length > 0 && end.All(char.IsAsciiDigit)
                        ? (int)Units.ParseWhole(end, 1, ushort.MaxValue)
                        : throw new ProblemException(
                            $"'{text}' is not a port or a range; write several as a list, like [80, 8000..8099]"
                        )
                ),
        ];
        return ends[0] <= ends[^1]
            ? new PortRange(ends[0], ends[^1])
            : throw new ProblemException($"the range '{text}' runs backwards");
    }

    public static IpProtocol? ParseProtocol(string text) =>
        char.IsAsciiDigit(text[0]) ? (IpProtocol)Units.ParseWhole(text, 1, byte.MaxValue)
        : ProtocolNames.Contains(text, StringComparer.OrdinalIgnoreCase)
            ? Enum.Parse<IpProtocol>(text, ignoreCase: true)
        : throw new ProblemException($"unknown protocol '{text}'; {Suggestion.For(text, ProtocolNames)}");

    public static Mark? ReadMark(Node? node, ProblemList problems)
    {
        if (node is null)
        {
            return null;
        }

        Fields mark = new(node, problems, "a mark", ["dscp", "pcp"]);
        if (mark.Given("pcp") is null)
        {
            mark.Require("dscp", "this mark has neither 'dscp' nor 'pcp'");
        }

        return new Mark(
            mark.Get<int?>("dscp", text => (int)Units.ParseWhole(text, 0, 63)),
            mark.Get<int?>("pcp", text => (int)Units.ParseWhole(text, 0, 7))
        );
    }

    public static void Check(Policy policy, Fields fields)
    {
        CheckBudget(policy.Match, policy.Max, fields);
        if (!policy.IsNetwork)
        {
            fields.Refuse("is for packets, and needs 'network' in the match", "mark");
            return;
        }

        fields.Refuse("is for storage, and this policy matches packets", StorageKeys);
        fields.Refuse("cannot be 'disk' for packets", policy.Per == Per.Disk ? ["per"] : []);
    }

    /// <summary>For a policy or a cap.</summary>
    public static void CheckBudget(IReadOnlyList<Selector> match, Rates max, Fields fields)
    {
        int forPackets = match.Count(selector => selector.Network is not null);
        if (forPackets > 0 && forPackets < match.Count)
        {
            fields.Refuse("has alternatives for packets and for storage, which cannot share a budget", "match");
        }
        else if (forPackets > 0 && max.Iops + max.DeviceNanoseconds > 0)
        {
            fields.Refuse("for packets must be in bits or bytes a second, like 1 Gbps", "max");
        }
    }
}
