using System.Globalization;
using System.Text.RegularExpressions;

namespace IOFlow.Policies.Language;

/// <summary>From the YAML tree to a <see cref="PolicySet"/>, with the checks that concern one entry at a time.</summary>
/// <param name="stored">The set was admitted once, perhaps when two spellings of a server counted as two.</param>
internal sealed partial class PolicySetReader(ProblemList problems, bool stored)
{
    private static readonly string[] FileKeys =
    [
        "version",
        "mode",
        "normalization",
        "spare",
        "congestion",
        "promotion",
        "retention",
        "shares",
        "vms",
        "policies",
        "caps",
    ];
    private static readonly string[] PolicyKeys =
    [
        "name",
        "id",
        "parent",
        "match",
        "min",
        "max",
        "weight",
        "priority",
        "per",
        "spare",
        "enforce",
        "route",
        "unscanned",
        "latency",
        "mark",
        "gears",
        "burst",
    ];
    private static readonly string[] PriorityNames = ["low", "normal", "high"];

    private readonly MatchReader _matches = new(problems);
    private readonly RouteReader _routes = new(problems);
    private readonly Dictionary<string, int> _lineOfUnique = new(StringComparer.OrdinalIgnoreCase);
    private readonly List<(Policy Policy, Position Priority)> _clean = [];
    private Position? _firstWeight;
    private int _normalization;

    /// <summary>Policies whose match had errors; they stay out of the search for shadowed ones.</summary>
    public HashSet<Position> BadMatches { get; } = [];

    public PolicySet Read(Node root)
    {
        Fields file = new(root, problems, "the file", FileKeys);
        file.RequireVersion();
        _normalization = file.Get<int?>("normalization", text => ParseNormalization(text))
            ?? PolicySet.DefaultNormalizationBytes;
        PolicySet set = new(
            _normalization,
            file.Get("spare", ParseSpare),
            [
                .. Fields
                    .Entries(file.Given("shares"), problems, "'shares'")
                    .Select(entry => ReadShare(entry.Key, entry.Value)),
            ],
            [
                .. Fields
                    .Entries(file.Given("vms"), problems, "'vms'")
                    .Select(entry => ReadVm(entry.Key, entry.Position, entry.Value)),
            ],
            [.. Fields.Items(file.Given("policies")).Select(ReadPolicy)],
            [.. Fields.Items(file.Given("caps")).Select(ReadCap)]
        )
        {
            OnlyObserves = file.Get("mode", text => Choose(text, "mode", "enforce", "observe")) == 1,
            Congestion = Congestion.Read(file.Given("congestion"), problems),
            Promotion = ElasticReader.ReadPromotion(file.Given("promotion"), problems),
            Retention = file.Get<TimeSpan?>("retention", text =>
                Units.ParseDuration(text, TimeSpan.FromDays(1), Limits.Retention)
            ) ?? PolicySet.DefaultRetention,
        };
        if (_firstWeight is { } position && !set.Policies.Any(policy => policy.AsksForOrder))
        {
            problems.Warn(
                position,
                "weight 100 is the default, and with only defaults stages do not reorder IO; for equal shares give each policy another weight, such as 200"
            );
        }

        return set;
    }

    /// <summary>What is likely a mistake, given a policy's place among the pools.</summary>
    public void Warn(PoolTree tree)
    {
        foreach ((Policy policy, Position priority) in _clean)
        {
            if (
                policy.Priority >= Policy.HighPriority
                && tree.AncestorsOf(policy).Append(policy).All(each => !each.HasCeiling)
            )
            {
                problems.Warn(
                    priority,
                    $"'{policy.Name}' has high priority and no 'max', so it can starve others of all but their floors"
                );
            }

            if (
                policy.Latency is not null
                && tree.AncestorsOf(policy).Concat(tree.Subtree(policy)).All(each => !each.HasCeiling)
            )
            {
                problems.Warn(
                    policy.Position,
                    $"'{policy.Name}' has a latency target and no 'max', so it can starve others of all but their floors"
                );
            }

            if (policy.Enforce != Enforce.Auto && tree.Subtree(policy).All(each => !each.HasCeiling))
            {
                problems.Warn(
                    policy.Position,
                    $"'{policy.Name}' has no 'max', so its 'enforce' does nothing; a share's 'enforce' places floors, weights and priorities"
                );
            }

            if (!tree.IsPool(policy) && (policy.Match.Count == 0 || policy.Spare is not null))
            {
                problems.Warn(
                    policy.Position,
                    policy.Match.Count == 0
                        ? $"'{policy.Name}' has no 'match' and no children, so it governs no IO"
                        : $"'{policy.Name}' has no children, so its 'spare' does nothing"
                );
            }
        }
    }

    private static int Choose(string text, string what, params string[] choices) =>
        Suggestion.Choose(text, $"unknown {what}", choices);

    private static SpareRule ParseSpare(string text) => (SpareRule)Choose(text, "spare rule", "by-weight", "by-min");

    private static Enforce ParseEnforce(string text) =>
        (Enforce)Choose(text, "'enforce' value", "auto", "client", "server");

    private static int ParseNormalization(string text)
    {
        if (text.Equals("none", StringComparison.OrdinalIgnoreCase))
        {
            return 0;
        }

        double bytes = Units.ParseSize(text);
        return bytes is >= 512 and <= 1 << 30 && double.IsInteger(bytes)
            ? (int)bytes
            : throw new ProblemException(
                $"normalization '{text}' must be 'none' or a size from 512 B to 1 GB, like 8 KB"
            );
    }

    private static int ParsePriority(string text) =>
        char.IsAsciiDigit(text[0])
            ? (int)Units.ParseWhole(text, 0, 7)
            : Choose(text, "priority", PriorityNames) switch
            {
                0 => Policy.LowPriority,
                1 => Policy.NormalPriority,
                _ => Policy.HighPriority,
            };

    private static Guid? ParseGuid(string text) =>
        Guid.TryParse(text, out Guid id) && id != Guid.Empty
            ? id
            : throw new ProblemException($"'{text}' is not a GUID like 5D9E9825-1973-4B27-9AF1-BA77940A4066");

    private static DateTimeOffset? ParseTime(string text) =>
        TimeWithZone().IsMatch(text)
        && DateTimeOffset.TryParse(
            text.Replace("UTC", "Z", StringComparison.OrdinalIgnoreCase),
            CultureInfo.InvariantCulture,
            out DateTimeOffset time
        )
            ? time.ToUniversalTime()
            : throw new ProblemException(
                $"'{text}' is not an unambiguous time; give the year first and a time zone, like 2027-01-04T08:00:00Z"
            );

    [GeneratedRegex(@"^\d{4}[-/]\d\d?[-/]\d\d?[T ]\d.*(Z|UTC|[+-]\d\d:?\d\d)$", RegexOptions.IgnoreCase)]
    private static partial Regex TimeWithZone();

    private Share ReadShare(string name, Node node)
    {
        Fields share = new(node, problems, "a share", ["path", "capacity", "threshold", "enforce"]);
        string? path = share.Get("path", text => text);
        CheckUnique(path is null || stored ? null : $"the path '{NamePattern.NormalizePath(path)}'", node.Position);
        Rates capacity = share.GetRates("capacity", isBudget: false);
        return new Share(name, path, capacity, share.Get<TimeSpan?>("threshold", text => Units.ParseLatency(text)))
        {
            Enforce = share.Get("enforce", ParseEnforce),
        };
    }

    private Vm ReadVm(string name, Position position, Node node)
    {
        Fields fields = new(node, problems, "a VM", ["uid", "id"]);
        Vm vm = new(
            name,
            fields.Get<uint?>("uid", text => (uint)Units.ParseWhole(text, 0, uint.MaxValue - 1)),
            fields.Get("id", ParseGuid)
        );
        if (NamePattern.HasWildcard(name) || name.Contains("..", StringComparison.Ordinal))
        {
            problems.Error(position, $"'{name}' declares one VM, so it cannot be a wildcard or a range");
        }

        CheckUnique(vm.Uid is null ? null : $"uid {vm.Uid}", position);
        CheckUnique(vm.Id is null ? null : $"the VM id {vm.Id}", position);
        return vm;
    }

    private Policy ReadPolicy(Node node)
    {
        Fields fields = new(node, problems, "a policy", PolicyKeys);
        fields.Require("name", "this policy has no 'name'");
        string? parent = fields.Get("parent", text => text);
        int errors = problems.ErrorCount;
        Selector[] match = _matches.Read(fields.Raw("match"));
        if (problems.ErrorCount != errors)
        {
            BadMatches.Add(node.Position);
        }

        int? priority = fields.Get<int?>("priority", text => ParsePriority(text));
        Gears? gears = ElasticReader.ReadGears(fields.Given("gears"), problems);
        Policy policy = new(
            fields.Get("name", text => text) ?? "",
            fields.Get("id", ParseGuid),
            match,
            ReadFloor(fields) ?? gears?.Base,
            fields.GetRates("max", isBudget: true),
            fields.Get<int?>("weight", text => (int)Units.ParseWhole(text, 1, Limits.Weight)) ?? Policy.DefaultWeight,
            priority ?? Policy.NormalPriority,
            node.Position
        )
        {
            Parent = parent,
            Gears = gears,
            Burst = ElasticReader.ReadBurst(fields.Given("burst"), problems),
            Per = (Per)fields.Get("per", text => Choose(text, "'per' value", "policy", "vm", "disk")),
            Spare = fields.Get<SpareRule?>("spare", text => ParseSpare(text)),
            Enforce = fields.Get("enforce", ParseEnforce),
            Route = _routes.Read(fields),
            Latency = fields.Get<TimeSpan?>("latency", text => Units.ParseLatency(text)),
            Mark = NetworkReader.ReadMark(fields.Given("mark"), problems),
            AllowsUnscanned = fields.Get("unscanned", text => Choose(text, "'unscanned' value", "deny", "allow")) == 1,
            SetsPriority = priority is not null && (priority != Policy.NormalPriority || parent is not null),
        };
        _firstWeight ??=
            policy.Weight == Policy.DefaultWeight && problems.ErrorCount == errors
                ? fields.Given("weight")?.Position
                : null;
        Check(policy, fields, clean: problems.ErrorCount == errors && node is Map);
        return policy;
    }

    private void Check(Policy policy, Fields fields, bool clean)
    {
        CheckUnique(
            policy.Name.Length == 0 ? null : $"the policy name '{policy.Name}'",
            fields.Given("name")?.Position ?? default
        );
        CheckUnique(policy.Id is null ? null : $"the policy id {policy.Id}", fields.Given("id")?.Position ?? default);
        NetworkReader.Check(policy, fields);
        ElasticReader.Check(policy, fields);
        if (policy is { Enforce: not Enforce.Auto, Parent: not null })
        {
            problems.Error(
                fields.Given("enforce")!.Position,
                "'enforce' holds for a whole pool; put it on the top-level policy"
            );
        }

        if (policy.Min is { } min)
        {
            double mostBytes = min.Currency == Currency.Bytes ? policy.Max.Iops * _normalization : 0;
            if (
                (policy.Max[min.Currency] is > 0 and var max && min.PerSecond > max)
                || (mostBytes > 0 && min.PerSecond > mostBytes)
            )
            {
                problems.Error(
                    (fields.Given("min") ?? fields.Given("gears"))!.Position,
                    $"'min' ({min}) is more than 'max' ({policy.Max}) allows"
                );
            }
        }

        if (clean)
        {
            _clean.Add((policy, fields.Given("priority")?.Position ?? default));
        }
    }

    private Cap ReadCap(Node node)
    {
        Fields cap = new(node, problems, "a cap", ["match", "max", "expires"]);
        cap.Require("match", "this cap has no 'match'");
        cap.Require("max", "this cap has no 'max'");
        Cap read = new(
            _matches.Read(cap.Given("match")),
            cap.GetRates("max", isBudget: true),
            cap.Get("expires", ParseTime),
            node.Position
        );
        NetworkReader.CheckBudget(read.Match, read.Max, cap);
        return read;
    }

    private Rate? ReadFloor(Fields policy)
    {
        Rate[] floors = [.. policy.GetRates("min", isBudget: true).NonZero()];
        if (floors.Length > 1)
        {
            problems.Error(policy.Given("min")!.Position, "'min' takes one unit: IOPS, bytes a second or a percentage");
        }

        return floors.Length == 1 ? floors[0] : null;
    }

    private void CheckUnique(string? what, Position position)
    {
        if (what is not null && !_lineOfUnique.TryAdd(what, position.Line))
        {
            problems.Error(position, $"{what} is already used on line {_lineOfUnique[what]}");
        }
    }
}
