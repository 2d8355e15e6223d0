using IOFlow.Simulator.Language;
using IOFlow.Simulator.Results;

namespace IOFlow.Tests.Simulator;

public sealed class TraceTests : ScenarioFolder
{
    private const string Msr =
        "128166372003061629,hm,0,Read,8192,4096,1331\n128166372008061629,hm,1,Write,1024,65536,90\n";
    private const string DiskSim = "7000 4 16 8 1\n500007000 9 2 128 0\n";

    [Theory]
    [InlineData("t.csv", Msr)]
    [InlineData(
        "t.csv",
        "\uFEFFTimestamp;Hostname;DiskNumber;Type;Offset;Size;ResponseTime\r\n5000000;hm;0;read;8192;4096;1\r\n\r\n10000000;hm;1;\"WRITE\";1024;65536;1\r\n;;;;;;"
    )]
    [InlineData("t.csv", "#TYPE System.Object\r\n" + Msr)]
    [InlineData("t.csv", Msr + "#####\n# more?\n#1,hm,0,Read,0,512,1")]
    [InlineData("t.trace", DiskSim)]
    [InlineData("t.trace", "# a note\r\n\r\n 7000\t4 16  8 1\r\n500007000 9 2 128 0")]
    public void Read_EitherFormat_GivesTheSameRequests(string name, string trace)
    {
        Write(name, trace);

        Assert.Equal(
            [
                new(0, 0, new(8192, 4096, IsWrite: false)),
                new TraceRecord(500_000_000, 1, new(1024, 65536, IsWrite: true)),
            ],
            Read(Text($"a: {{ vms: A, trace: {name} }}")).Scenario!.Workloads["a"].Trace!.Records
        );
    }

    [Theory]
    [InlineData("t.csv", Msr + "1.28166E+17,hm,0,Read,0,512,1", "timestamp")]
    [InlineData("t.csv", Msr + "#N/A,hm,0,Read,0,512,1", "timestamp")]
    [InlineData("t.csv", Msr + "#DIV/0!,hm,0,Read,0,512,1", "timestamp")]
    [InlineData("t.csv", Msr + "#####,hm,0,Read,0,512,1", "timestamp")]
    [InlineData("t.csv", Msr + "1,hm,0,Trim,0,512,1", "Read or Write")]
    [InlineData("t.csv", Msr + "1,hm,0,Read,0,0,1", "size")]
    [InlineData("t.csv", Msr + "1,hm,0,Read", "4 field")]
    [InlineData("t.csv", Msr + "1,hm,0,Read,0,512,\"1\n" + Msr, "quote")]
    [InlineData("t.trace", DiskSim + "0.25 0 0 8 1", "arrival in ns")]
    [InlineData("t.trace", DiskSim + "1 0 -8 8 1", "first sector")]
    [InlineData("t.trace", DiskSim + "1 0 0 8 2", "1 read, 0 write")]
    [InlineData("t.trace", DiskSim + "1,0,0,8,1", "1 field")]
    public void Read_ABadRow_NamesTheTraceAndItsLine(string name, string trace, string message)
    {
        string path = Write(name, trace);

        ScenarioFile file = Read(Text($"a: {{ vms: A, trace: {name} }}"));

        Assert.Null(file.Scenario);
        Assert.Equal((path, 3), (Assert.Single(file.Problems).Path, file.Problems[0].Problem.Position.Line));
        Assert.Contains(message, file.Problems[0].Problem.Message);
    }

    [Theory]
    [InlineData("repeat: false", new[] { 0 }, new[] { 50 })]
    [InlineData("repeat: true", new[] { 0, 100 }, new[] { 50, 150 })]
    [InlineData("outstanding: 1", new[] { 0 }, new[] { 0 })]
    public void Replay_OnTwoVms_GivesEachADiskOfTheTraceAtItsTimes(string mode, int[] stepsOfA, int[] stepsOfB)
    {
        Write("t.trace", DiskSim);

        Result result = Run(Text($"a: {{ vms: [A, B], trace: t.trace, {mode} }}"));

        Assert.Equal(
            [stepsOfA, stepsOfB],
            result.Series.Groups.Select(group => Enumerable.Range(0, 200).Where(step => group.Iops[step] > 0).ToArray())
        );
    }

    // The counts and sums are awk's.
    [Theory]
    [InlineData("tpcc-small.trace", 6_999, 116638)]
    [InlineData("wsrch-small.trace", 24_783, 746324)]
    public void Replay_ARealTrace_CompletesEveryRequest(string name, long requests, long sectors)
    {
        string folder = Environment.GetEnvironmentVariable("IOFLOW_TRACES") ?? "";
        Assert.SkipUnless(Directory.Exists(folder), "IOFLOW_TRACES names no folder with MQSim's traces");

        GroupResult a = RunA(Text($"a: {{ vms: A, trace: '{Path.Combine(folder, name)}' }}", duration: "64 s"));

        Assert.Equal((requests, sectors * 512), ((long)(a.Iops * 64), (long)(a.BytesPerSecond * 64)));
    }
}
