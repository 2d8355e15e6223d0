using IOFlow.Policies.Language;
using IOFlow.Simulator.Language;
using IOFlow.Simulator.Papers;

namespace IOFlow.Tests.Simulator;

public sealed class ScenarioFileTests : ScenarioFolder
{
    [Theory]
    [InlineData("version: 1", "version: 2", 1, "not supported")]
    [InlineData("duration: 2 s", "duration: 2", 2, "not a time")]
    [InlineData("duration: 2 s", "duration: 2 h", 2, "out of range")]
    [InlineData("duration: 2 s", "duration: 15 ms", 2, "multiple of 10 ms")]
    [InlineData("duration: 2 s", "duration: 1.500 s", 2, "ambiguous")]
    [InlineData("kind: ram", "kind: tape", 3, "cannot be 'tape'")]
    [InlineData("kind: ram", "kind: ram, seek: 1 ms", 3, "does not apply")]
    [InlineData("10000 IOPS", "0", 3, "above zero")]
    [InlineData("10000 IOPS", "[1 IOPS, 2 IOPS]", 3, "one of each")]
    [InlineData("Y: { device: store }", "Y: { device: other }", 4, "no device 'other'")]
    [InlineData("host1..2:", "host1..2: {}, host3..5000:", 5, "limit of 1,000 hosts")]
    [InlineData("host1..2:", "HOST2: {}, host1..2:", 5, "already declared")]
    [InlineData("1 TB/s", "100 IOPS", 5, "bytes or bits")]
    [InlineData("hosts: host2", "hosts: []", 6, "no 'hosts'")]
    [InlineData("b.vhdx: Y", "b.vhdx: Z", 6, "no share 'Z'")]
    [InlineData("vms: B", "vms: a", 6, "already declared")]
    [InlineData("outstanding: 8", "outstanding: 8, sise: 4 KB", 7, "unknown key 'sise'")]
    [InlineData("outstanding: 8", "size: 4 KB", 7, "needs 'outstanding'")]
    [InlineData("outstanding: 8", "outstanding: 8, rate: 5 IOPS", 7, "open loop")]
    [InlineData("outstanding: 8", "outstanding: 8, reads: 0.7", 7, "percentage")]
    [InlineData("outstanding: 8", "outstanding: 8, busy: 1 s", 7, "both")]
    [InlineData("outstanding: 8", "outstanding: 8, span: 4 KB", 7, "from 8 KB")]
    [InlineData("outstanding: 8", "outstanding: 8, disks: b.vhdx", 7, "has a disk")]
    [InlineData("outstanding: 8", "trace: absent.csv", 7, "no file")]
    public void Read_WithOneWrongValue_GivesItsLine(string sound, string wrong, int line, string message) =>
        AssertRefused(Text().Replace(sound, wrong), line, message);

    [Theory]
    [InlineData("warmup: 2 s", 8, "leaves nothing")]
    [InlineData("events:\n- { at: 2 s }", 9, "before the end")]
    [InlineData("events:\n- { stop: a }", 9, "no 'at'")]
    [InlineData("events:\n- { at: 1 s, start: b }", 9, "no workload 'b'")]
    [InlineData("events:\n- { at: 1 s, migrate: { A: host3 } }", 9, "no host 'host3'")]
    [InlineData("events:\n- { at: 1 s, speed: { store: 0% } }", 9, "percentage")]
    [InlineData("events:\n- { at: 1 s, phase: x }\n- { at: 1 s, phase: y }", 10, "same time")]
    [InlineData("policy:\n  version: 1\n  policies:\n  - { name: p, max: 5 MBps }", 11, "ambiguous")]
    [InlineData("policy:\n  version: 1\n  policies:\n  - { name: p, match: { vms: A }, parent: q }", 11, "'q'")]
    [InlineData(
        "policy:\n  version: 1\n  shares: { X: { capacity: 5 IOPS } }\n  policies:\n  - { name: p, match: { vms: A }, min: 9 IOPS }",
        12,
        "floor"
    )]
    [InlineData("stages: a: b", 8, "not valid YAML")]
    public void Read_WithAWrongSection_GivesItsLine(string more, int line, string message) =>
        AssertRefused(Text(more: more), line, message);

    [Fact]
    public void Read_WithAWrongPolicyFile_NamesThatFileAndItsLine()
    {
        string policy = Write("policy.yaml", "version: 1\nspare: none");

        ScenarioFile file = Read(Text(more: "policy: policy.yaml"));

        Assert.Null(file.Scenario);
        Assert.Equal([(policy, 2)], file.Problems.Select(each => (each.Path, each.Problem.Position.Line)));
    }

    [Fact]
    public void Read_WithAPolicyForAVmThatIsNotThere_Warns()
    {
        ScenarioFile file = Read(
            Text(more: "policy: { version: 1, policies: [{ name: p, match: { vms: [a, C, 'B*'] }, max: 9 IOPS }] }")
        );

        Assert.NotNull(file.Scenario);
        Assert.Equal("'C' matches no VM of the scenario", Assert.Single(file.Problems).Problem.Message);
    }

    [Fact]
    public void Shipped_EveryScenario_IsSoundAndHasAnExperiment() =>
        Assert.Equal(
            Experiment.All.Select(experiment => experiment.Scenario).Distinct().Order(),
            Directory
                .GetFiles(Path.Combine(AppContext.BaseDirectory, "scenarios"))
                .Select(path => ScenarioFile.Shipped(Path.GetFileNameWithoutExtension(path)).Name)
                .Order()
        );

    private void AssertRefused(string text, int line, string message)
    {
        ScenarioFile file = Read(text);

        Assert.Null(file.Scenario);
        Problem problem = Assert.Single(file.Problems, each => !each.Problem.IsWarning).Problem;
        Assert.Contains(message, problem.Message);
        Assert.Equal(line, problem.Position.Line);
    }
}
