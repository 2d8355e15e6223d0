using IOFlow.Policies.Discovery;
using IOFlow.Policies.Language;

namespace IOFlow.Simulator.Language;

/// <summary>From the YAML tree to a <see cref="Scenario"/>, which is sound only if no error was recorded.</summary>
internal sealed class ScenarioReader(ProblemList problems, Attachments attachments)
{
    private static readonly string[] Keys =
    [
        "version",
        "duration",
        "warmup",
        "stages",
        "control",
        "policy",
        "topology",
        "devices",
        "servers",
        "shares",
        "calibrate",
        "hosts",
        "groups",
        "workloads",
        "traffic",
        "events",
    ];

    private readonly Declared<DeviceSpec> _devices = new("device", "devices", ScenarioLimits.Devices, problems);
    private readonly Declared<string> _shares = new("share", "shares", ScenarioLimits.Shares, problems);
    private readonly Declared<HostSpec> _hosts = new("host", "hosts", ScenarioLimits.Hosts, problems);
    private readonly Declared<List<string>> _groups = new("group", "groups", ScenarioLimits.Groups, problems);
    private readonly Declared<VmSpec> _vms = new("VM", "groups", ScenarioLimits.Vms, problems);

    // Null for traffic.
    private readonly Declared<WorkloadSpec?> _workloads = new(
        "workload",
        "workloads",
        ScenarioLimits.Workloads,
        problems
    );

    public Scenario Read(string name, Node root)
    {
        Fields file = new(root, problems, "a scenario", Keys);
        file.RequireVersion();
        file.Require("duration", "the scenario has no 'duration'");

        WorkloadReader workloads = new(problems, attachments, _groups, _vms);
        Section(file, "devices", (key, at, node) => _devices.Add(key, at, DeviceReader.Read(node, problems)));
        Section(file, "shares", (key, at, node) => _shares.Add(key, at, ReadShare(node)));
        Section(file, "hosts", ReadHosts);
        Section(file, "groups", ReadGroup);
        Section(file, "workloads", (key, at, node) => _workloads.Add(key, at, workloads.Read(node)));

        LinkReader links = new(problems);
        links.ReadServers(file.Given("servers"), _devices.All.Values);
        Dictionary<string, TrafficSpec> traffic = ReadTraffic(file, links);
        TimeSpan? duration = file.Moment("duration", Scenario.Step);
        Fields control = new(
            file.Given("control") ?? new Map(root.Position, []),
            problems,
            "'control'",
            ["delay", "tick"]
        );
        Scenario scenario = new(
            name,
            duration ?? default,
            file.Moment("warmup", TimeSpan.Zero) ?? default,
            (Stages)(file.Choice("stages", "both", "client", "server", "none") ?? 0),
            control.Time("delay", 0, 0.25) ?? TimeSpan.FromMilliseconds(1),
            control.Time("tick", 1e-6, 0.02) ?? TimeSpan.FromMilliseconds(1),
            attachments.ReadPolicy(file.Given("policy")) ?? PolicySet.Empty,
            _devices.All,
            _shares.All,
            _hosts.All,
            _vms.All,
            _workloads.All.Where(each => each.Value is not null).ToDictionary(each => each.Key, each => each.Value!),
            ReadEvents(Fields.Items(file.Given("events")), duration)
        )
        {
            Calibrated = [.. file.Each("calibrate", problems, _shares.FindRange).Distinct()],
            Topology = attachments.ReadTopology(file.Given("topology")) ?? Topology.Empty,
            ServerLinks = links.Links,
            Traffic = traffic,
        };
        if (problems.ErrorCount == 0)
        {
            Check(scenario, file);
            attachments.WarnOfUnmatched(scenario);
        }

        return scenario;
    }

    private void Check(Scenario scenario, Fields file)
    {
        if (scenario.Phases.FirstOrDefault(phase => phase.To - phase.From <= scenario.Warmup) is { } brief)
        {
            file.Refuse($"leaves nothing of the phase '{brief.Name}'", "warmup");
        }

        if (scenario.Duration / Scenario.Step * (_groups.All.Count + _devices.All.Count) > ScenarioLimits.Samples)
        {
            file.Refuse(
                $"is past the limit of {ScenarioLimits.Samples:N0} steps of 10 ms over all groups and devices",
                "duration"
            );
        }
    }

    private void Section(Fields file, string key, Action<string, Position, Node> read)
    {
        file.Need(key, problems, $"the scenario has no '{key}'");
        Fields
            .Entries(file.Given(key), problems, $"'{key}'")
            .ForEach(entry => read(entry.Key, entry.Position, entry.Value));
    }

    private Dictionary<string, TrafficSpec> ReadTraffic(Fields file, LinkReader links)
    {
        Dictionary<string, TrafficSpec> traffic = [];
        foreach ((string name, Position at, Node node) in Fields.Entries(file.Given("traffic"), problems, "'traffic'"))
        {
            traffic[name] = links.ReadTraffic(node);
            _groups.Add(name, at, []);
            _workloads.Add(name, at, null);
        }

        return traffic;
    }

    private string ReadShare(Node node)
    {
        Fields share = new(node, problems, "a share", ["device"]);
        share.Require("device", "this share has no 'device'");
        return share.Get("device", _devices.Find) ?? "";
    }

    private List<string> ReadKey(string key, Position position, Func<string, IEnumerable<string>> parse) =>
        Fields.Read(new Text(position, key, IsPlain: false), problems, "a name", text => parse(text).ToList()) ?? [];

    private void ReadHosts(string range, Position position, Node node)
    {
        Fields fields = new(node, problems, "a host", ["bandwidth", "latency", "credits", "stage"]);
        HostSpec host = new(
            fields.Get<double?>("bandwidth", text => Values.ParseBandwidth(text)) ?? 40e9 / 8,
            fields.Time("latency", 0, 1) ?? TimeSpan.FromMicroseconds(10),
            fields.Whole("credits", 65_535) ?? 512,
            fields.Flag("stage") ?? true
        );
        ReadKey(range, position, text => NameRange.Expand(_hosts.Checked(text)))
            .ForEach(name => _hosts.Add(name, position, host));
    }

    private void ReadGroup(string name, Position position, Node node)
    {
        Fields group = new(node, problems, "a group", ["vms", "hosts", "disks"]);
        group.Need("vms", problems, "this group has no 'vms'");
        group.Need("hosts", problems, "this group has no 'hosts'");
        group.Need("disks", problems, "this group has no 'disks', like { data.vhdx: X } for a disk on the share X");
        Declared<string> disks = new("disk", "disks", ScenarioLimits.DisksOfVm, problems);
        foreach ((string disk, Position at, Node share) in Fields.Entries(group.Given("disks"), problems, "'disks'"))
        {
            disks.Add(disk, at, Fields.Read(share, problems, "a disk's share", _shares.Find) ?? "");
        }

        List<string> hosts = group.Each("hosts", problems, _hosts.FindRange);
        List<string> vms = group.Each("vms", problems, text => NameRange.Expand(_vms.Checked(text)));
        for (int i = 0; i < vms.Count; i++)
        {
            _vms.Add(
                vms[i],
                group.Given("vms")!.Position,
                new VmSpec(name, hosts.Count > 0 ? hosts[i % hosts.Count] : "", disks.All)
            );
        }

        _groups.Add(name, position, vms.ConvertAll(_vms.Find));
    }

    private List<EventSpec> ReadEvents(List<Node> nodes, TimeSpan? duration)
    {
        if (nodes.Count > ScenarioLimits.Events)
        {
            throw new ProblemException(
                $"this is past the limit of {ScenarioLimits.Events:N0} events",
                nodes[ScenarioLimits.Events].Position
            );
        }

        List<EventSpec> events = [];
        HashSet<TimeSpan> phases = [];
        foreach (Node node in nodes)
        {
            Fields fields = new(
                node,
                problems,
                "an event",
                ["at", "phase", "start", "stop", "apply", "migrate", "speed"]
            );
            fields.Require("at", "this event has no 'at'");
            TimeSpan? at = fields.Moment("at", TimeSpan.Zero);
            if (at >= duration)
            {
                fields.Refuse("must be before the end of the scenario's 'duration'", "at");
            }

            if (at is not null && fields.Given("phase") is not null && !phases.Add(at.Value))
            {
                fields.Refuse("starts at the same time as another", "phase");
            }

            events.Add(
                new EventSpec(
                    at ?? default,
                    fields.Get("phase", text => text),
                    fields.Each("start", problems, _workloads.FindRange),
                    fields.Each("stop", problems, _workloads.FindRange),
                    attachments.ReadPolicy(fields.Given("apply")),
                    ReadChanges(fields, "migrate", _vms.FindRange, _hosts.Find),
                    ReadChanges(fields, "speed", _devices.FindRange, text => Values.ParsePercent(text, 1, 1000))
                )
            );
        }

        return [.. events.OrderBy(each => each.At)];
    }

    private Dictionary<string, T> ReadChanges<T>(
        Fields fields,
        string key,
        Func<string, IEnumerable<string>> find,
        Func<string, T> parse
    )
    {
        Dictionary<string, T> changes = [];
        foreach (
            (string names, Position position, Node node) in Fields.Entries(fields.Given(key), problems, $"'{key}'")
        )
        {
            T value = Fields.Read(node, problems, $"'{names}'", parse)!;
            ReadKey(names, position, find).ForEach(name => changes[name] = value);
        }

        return changes;
    }
}
