using IOFlow.Policies.Discovery;
using IOFlow.Policies.Language;
using IOFlow.Protocol;

namespace IOFlow.Simulator.Language;

/// <summary>A scenario's policy sets, topology and traces. A file's path starts from the scenario's folder.</summary>
internal sealed class Attachments(string scenarioPath, Func<string, string> readText, ProblemList problems)
{
    private readonly Dictionary<(string Path, TraceFormat Format), Trace?> _traces = [];
    private readonly Dictionary<string, PolicySet?> _policyFiles = [];
    private readonly List<PolicySet> _inline = [];

    /// <summary>Those in other files than the scenario.</summary>
    public List<(string Path, Problem Problem)> Problems { get; } = [];

    public HashSet<string> Opened { get; } = [];

    /// <inheritdoc cref="ReadPolicy"/>
    public Topology? ReadTopology(Node? node) =>
        node switch
        {
            null => null,
            Text => Fields.Read(node, problems, "a topology file's name", name => Open(name, ReadTopologyFile)),
            _ => TopologyFile.Read(node, problems),
        };

    /// <summary>A file's name, or what such a file holds.</summary>
    public PolicySet? ReadPolicy(Node? node)
    {
        if (node is null or Text)
        {
            return node is null
                ? null
                : Fields.Read(node, problems, "a policy file's name", name => Open(name, ReadPolicyFile));
        }

        PolicySetReader reader = new(problems, stored: false);
        PolicySet set = reader.Read(node);
        PolicyFile.Admit(set, reader, problems);
        set = AsSimulated(set, problems.Warn);
        _inline.Add(set);
        return set;
    }

    /// <summary>A misspelt name would otherwise look like a policy that has no effect.</summary>
    public void WarnOfUnmatched(Scenario scenario)
    {
        HashSet<string> vms = new(scenario.Vms.Keys, StringComparer.OrdinalIgnoreCase);
        bool FitsAVm(string pattern) =>
            NamePattern.HasWildcard(pattern) ? vms.Any(vm => NamePattern.Covers(pattern, vm)) : vms.Contains(pattern);
        IEnumerable<Problem> Unmatched(PolicySet? set) =>
            from owner in set?.Selectors ?? []
            from text in owner
                .Selector.Vms.Where(vm => !NameRange.Expand(vm).Any(FitsAVm))
                .Select(vm => $"'{vm}' matches no VM")
                .Concat(
                    owner
                        .Selector.Shares.Where(pattern =>
                            !scenario.Shares.Keys.Any(share =>
                                NamePattern.MatchesShare(
                                    pattern,
                                    share,
                                    set!.Shares.FirstOrDefault(each => NamePattern.SamePath(each.Name, share))?.Path
                                )
                            )
                        )
                        .Select(share => $"'{share}' matches no share")
                )
            select new Problem(owner.Position, $"{text} of the scenario", IsWarning: true);

        _inline.SelectMany(Unmatched).ToList().ForEach(warning => problems.Warn(warning.Position, warning.Message));
        Problems.AddRange(
            _policyFiles.SelectMany(file => Unmatched(file.Value).Select(warning => (file.Key, warning)))
        );
    }

    public Trace? ReadTrace(string name, TraceFormat format) => Open(name, path =>
        {
            if (!_traces.TryGetValue((path, format), out Trace? trace))
            {
                _traces[(path, format)] = trace = new TraceReader(problem => Problems.Add((path, problem))).Read(
                    path,
                    format
                );
            }

            return trace;
        });

    private Topology? ReadTopologyFile(string path)
    {
        TopologyFile file = TopologyFile.Read(readText(path));
        Problems.AddRange(file.Problems.Select(problem => (path, problem)));
        return file.Topology;
    }

    private static PolicySet AsSimulated(PolicySet set, Action<Position, string> warn)
    {
        if (set.Policies.FirstOrDefault(policy => policy.Route.Count > 0) is { } routed)
        {
            warn(routed.Position, "scanners are not simulated, so every 'route' is left out");
        }

        if (set.Policies.FirstOrDefault(policy => policy.IsNetwork) is { } network)
        {
            warn(network.Position, "network stages are not simulated, so policies for packets are left out");
        }

        return set with
        {
            Policies = [.. set.Policies.Select(policy => policy with { Match = policy.Claims, Route = [] })],
        };
    }

    private PolicySet? ReadPolicyFile(string path)
    {
        if (!_policyFiles.TryGetValue(path, out PolicySet? set))
        {
            PolicyFile file = PolicyFile.Read(readText(path));
            Problems.AddRange(file.Problems.Select(problem => (path, problem)));
            _policyFiles[path] = set = file.Policies is null
                ? null
                : AsSimulated(file.Policies, (position, message) =>
                    Problems.Add((path, new Problem(position, message, IsWarning: true)))
                );
        }

        return set;
    }

    private T? Open<T>(string name, Func<string, T?> read)
    {
        string path = Path.Combine(Path.GetDirectoryName(scenarioPath) ?? "", name);
        try
        {
            Opened.Add(Path.GetFullPath(path));
            return File.Exists(path) ? read(path) : throw new ProblemException($"there is no file {path}");
        }
        catch (Exception error) when (error is IOException or UnauthorizedAccessException or IOFlowException)
        {
            throw new ProblemException(error.Message);
        }
    }
}
