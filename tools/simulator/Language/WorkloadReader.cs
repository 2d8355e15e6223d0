using IOFlow.Policies.Language;

namespace IOFlow.Simulator.Language;

/// <summary>Reads workloads, once the VMs are known.</summary>
internal sealed class WorkloadReader(
    ProblemList problems,
    Attachments attachments,
    Declared<List<string>> groups,
    Declared<VmSpec> vms
)
{
    private static readonly string[] Keys =
    [
        "groups",
        "vms",
        "disks",
        "outstanding",
        "rate",
        "burst",
        "size",
        "reads",
        "random",
        "span",
        "busy",
        "idle",
        "trace",
        "format",
        "repeat",
        "target",
    ];

    private int _loads;

    public WorkloadSpec Read(Node node)
    {
        Fields fields = new(node, problems, "a workload", Keys);
        List<int> sizes = fields.Each<int>("size", problems, text =>
            [(int)Values.ParseBytes(text, 512, ScenarioLimits.RequestBytes)]
        );
        sizes = sizes.Count > 0 ? sizes : [8192];
        Rate rate = fields.Get("rate", Values.ParseRate);
        (TimeSpan? busy, TimeSpan? idle) = (fields.Time("busy", 1e-3, 3600), fields.Time("idle", 1e-3, 3600));
        WorkloadSpec workload = new(
            ReadDisks(fields, node.Position),
            fields.Whole("outstanding", 65_536) ?? 0,
            rate.Currency == Currency.Bytes ? rate.PerSecond / sizes.Average() : rate.PerSecond,
            fields.Whole("burst", 65_536) ?? 1,
            sizes,
            fields.Get<double?>("reads", text => Values.ParsePercent(text, 0, 100)) ?? 1,
            fields.Get<double?>("random", text => Values.ParsePercent(text, 0, 100)) ?? 1,
            fields.Get<long?>("span", text => Values.ParseBytes(text, sizes.Max(), 64L << 40)) ?? 127L << 30,
            busy is null || idle is null ? null : new Duty(busy.Value, idle.Value),
            fields.Get("trace", name => attachments.ReadTrace(name, FormatOf(fields, name))),
            fields.Flag("repeat") ?? false
        )
        {
            Target = fields.Time("target", 1e-6, 60),
        };
        CheckCombination(fields);
        if (workload is { Repeat: true, Outstanding: 0, Trace.PeriodNs: < 1000 })
        {
            fields.Refuse("needs a trace whose requests are not all at one time", "repeat");
        }

        if (workload.Trace?.Records.Max(record => record.Disk + 1) is { } disks && disks < workload.Disks.Count)
        {
            problems.Warn(
                node.Position,
                $"the trace has {disks} disk(s), so {workload.Disks.Count - disks} of this workload's stay idle"
            );
        }

        return workload;
    }

    private static TraceFormat FormatOf(Fields fields, string name) =>
        (TraceFormat?)fields.Choice("format", "msr", "disksim")
        ?? (name.EndsWith(".csv", StringComparison.OrdinalIgnoreCase) ? TraceFormat.Msr : TraceFormat.DiskSim);

    private static void CheckCombination(Fields fields)
    {
        if (fields.Given("trace") is not null)
        {
            fields.Refuse(
                "does not go with 'trace'",
                "rate",
                "burst",
                "size",
                "reads",
                "random",
                "span",
                "busy",
                "idle"
            );
            return;
        }

        fields.Refuse("needs 'trace'", "format", "repeat");
        if (fields.Given("outstanding") is not null)
        {
            fields.Refuse("is for an open loop, and 'outstanding' for a closed one", "rate", "burst");
        }
        else
        {
            fields.Require("rate", "this workload needs 'outstanding', 'rate' or 'trace'");
        }

        if ((fields.Given("busy") is null) != (fields.Given("idle") is null))
        {
            fields.Refuse("needs both 'busy' and 'idle'", "busy", "idle");
        }
    }

    private List<(string Vm, string Name)> ReadDisks(Fields fields, Position position)
    {
        fields.Need(
            fields.Given("groups") is null ? "vms" : "groups",
            problems,
            "this workload needs 'groups' or 'vms'"
        );
        List<(string Vm, string Name)> disks =
        [
            .. fields
                .Each("groups", problems, name => groups.All[groups.Find(name)])
                .Union(fields.Each("vms", problems, vms.FindRange))
                .SelectMany(vm => vms.All[vm].Disks.Keys.Select(disk => (vm, disk))),
        ];
        List<(string Vm, string Name)> named = fields.Each("disks", problems, name =>
            disks.FindAll(disk => disk.Name.Equals(name, StringComparison.OrdinalIgnoreCase)) is { Count: > 0 } found
                ? found
                : throw new ProblemException($"none of this workload's VMs has a disk '{name}'")
        );
        disks = named.Count > 0 ? [.. named.Distinct()] : disks;
        return (_loads += disks.Count) <= ScenarioLimits.Loads
            ? disks
            : throw new ProblemException(
                $"the workloads are past the limit of {ScenarioLimits.Loads:N0} disks in all",
                position
            );
    }
}
