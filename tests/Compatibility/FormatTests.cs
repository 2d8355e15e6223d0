using System.Text.Json.Nodes;
using Google.Protobuf;
using Google.Protobuf.Reflection;
using IOFlow.Controller.Store;
using IOFlow.Policies.Language;
using IOFlow.Protocol;
using IOFlow.Protocol.Control;
using IOFlow.Protocol.Wire;
using IOFlow.Simulator;
using IOFlow.Simulator.Core;
using IOFlow.Simulator.Models;
using IOFlow.Slave;
using IOFlow.Tests.Simulator;

namespace IOFlow.Tests.Compatibility;

public sealed class FormatTests : IDisposable
{
    private readonly DirectoryInfo _folder = Directory.CreateTempSubdirectory("ioflow-");

    private static Batch Batch => Batch.Parser.ParseJson(File.ReadAllText(Frozen.PathOf("batch-1.json")));

    public void Dispose() => _folder.Delete(recursive: true);

    [Fact]
    public void PolicyFile_WithEveryKey_MeansWhatItDid() =>
        Frozen.Holds(
            "policy-1.txt",
            Frozen.Facts(
                "",
                JsonNode.Parse(
                    PolicyDocument.ToCanonicalJson(Sample.Valid(File.ReadAllText(Frozen.PathOf("policy-1.yaml"))))
                )
            )
        );

    [Fact]
    public void Protos_KeepEveryMethodFieldAndValue()
    {
        FileDescriptor[] files =
        [
            .. from type in typeof(Product).Assembly.GetTypes()
            where type.Name.EndsWith("Reflection", StringComparison.Ordinal)
            select (FileDescriptor)type.GetProperty("Descriptor")!.GetValue(null)!,
        ];
        static IEnumerable<string> Fields(MessageDescriptor message) =>
            message
                .Fields.InFieldNumberOrder()
                .Select(field => (field, proto: field.ToProto()))
                .Select(each =>
                    $"{each.field.FullName} {each.proto.Number} {(each.field.IsRepeated ? "repeated " : "")}{(each.proto.HasTypeName ? each.proto.TypeName : each.proto.Type)}"
                )
                .Concat(message.NestedTypes.SelectMany(Fields));
        Frozen.Holds(
            "protos.txt",
            [
                .. files
                    .SelectMany(file => file.Services)
                    .SelectMany(service => service.Methods)
                    .Select(method =>
                        $"{method.FullName} {(method.IsClientStreaming ? "stream " : "")}{method.InputType.Name} {(method.IsServerStreaming ? "stream " : "")}{method.OutputType.Name}"
                    ),
                .. files.SelectMany(file => file.MessageTypes).SelectMany(Fields),
                .. files
                    .SelectMany(file => file.EnumTypes)
                    .SelectMany(type => type.Values)
                    .Select(value => $"{value.FullName} {value.Number}"),
            ],
            all: true
        );
    }

    [Fact]
    public void StageMessages_OfAnEarlierSlaveOrStage_AreTheStartOfTodaysAndStillUnderstood()
    {
        ScenarioFolder.RequireCore();
        using NativeHeap heap = new();
        CoreStage core = new(
            Role.Server,
            ["X"],
            TimeSpan.FromMilliseconds(1),
            new VirtualClock(),
            heap,
            new RequestPool(heap),
            new Dice(1, "")
        );
        byte[][] calls =
        [
            StageCalls.GetQueueInfo(),
            StageCalls.Apply(Batch, []),
            StageCalls.GetQueueStats(0, unchangedToo: true, histograms: true, 0),
            StageCalls.SetBypass(on: true),
            StageCalls.DeclareHops(["scanner"]),
            StageCalls.AnswerScan(1, null, ScanAnswer.Clean),
            StageCalls.SetDirectory(
                new()
                {
                    Places =
                    {
                        new Place
                        {
                            Root = "//fs1/vms",
                            Share = "X",
                            Location = "L",
                            DisksOnly = true,
                        },
                    },
                    Hosts = { Batch.Peers.Hosts },
                    Disks = { Batch.Peers.Disks },
                }
            ),
        ];

        byte[][] earlierCalls = Frozen.Bytes("stage-calls-1.hex", calls);
        byte[][] replies = [.. earlierCalls[..4].Select(core.Exchange)];
        byte[][] earlierReplies = Frozen.Bytes("stage-replies-1.hex", replies);

        Assert.All(earlierCalls.Zip(calls).Concat(earlierReplies.Zip(replies).Skip(1)), pair =>
            AssertExtends(pair.First, pair.Second)
        );
        static IEnumerable<string> Facts(StageReply reply, int index) =>
            [
                $"{index} {reply.Status} {reply.Version} {reply.Role} {string.Join(',', reply.Hops)} {string.Concat(reply.Devices)}",
                .. reply.Features.Select(feature => $"{index} {feature}"),
                .. Frozen.Facts($"{index}", JsonNode.Parse($"{reply.Report}")),
            ];
        Assert.All(new[] { earlierReplies, replies }, some =>
            Frozen.Holds("stage-replies-1.txt", some.Select(bytes => new StageReply(bytes)).SelectMany(Facts))
        );
        Assert.Equal(Product.Version, new StageReply(replies[0]).Release);
    }

    [Fact]
    public void Steps_OfAnEarlierSlave_MoveTheSameCounters()
    {
        static Report Reported(uint times)
        {
            FlowCounters flow = new()
            {
                BucketWaitNs = { [7] = 41 * times, [5] = 42 * times },
                TimeHeld = new() { TotalNs = 43 * times, Bins = { 44 * times, 45 * times } },
                TimeBelow = new() { TotalNs = 46 * times, Bins = { 47 * times, 48 * times } },
            };
            foreach (
                FieldDescriptor field in Enumerable
                    .Range(8, 29)
                    .Select(FlowCounters.Descriptor.FindFieldByNumber)
                    .Where(field => field.FieldType is FieldType.UInt32 or FieldType.UInt64)
            )
            {
                uint count = (uint)field.FieldNumber * times;
                field.Accessor.SetValue(flow, field.FieldType == FieldType.UInt32 ? (object)count : (ulong)count);
            }

            return new() { WithHistograms = true, Flows = { flow } };
        }

        (ReportCodec slave, ReportCodec controller) = (new(), new());
        Report[] sent = [Reported(1), Reported(3)];
        Array.ForEach(sent, report => slave.Pack(report, inSteps: true));
        Report[] earlier =
        [
            .. Frozen
                .Bytes("reports-1.hex", [.. sent.Select(report => report.ToByteArray())])
                .Select(bytes => Report.Parser.ParseFrom(bytes)),
        ];
        Assert.Empty(earlier[1].Flows);

        Assert.All(earlier, report => Assert.Null(controller.Unpack(report)));

        Assert.Equal([Reported(1), Reported(3)], earlier);
    }

    [Fact]
    public void SlavesCache_OfAnEarlierVersion_OpensWhole()
    {
        RuleCache written = new(_folder.FullName, "/mnt/vms");
        written.Add(Batch);
        written.Save();
        Frozen.Holds("cache-1.txt", [Path.GetFileName(written.FilePath)]);
        File.WriteAllBytes(written.FilePath, Frozen.Bytes("cache-1.hex", File.ReadAllBytes(written.FilePath))[0]);

        RuleCache read = new(_folder.FullName, "/mnt/vms");
        read.Load();

        Assert.Equal(Batch, read.Everything());
    }

    [Fact]
    public void Database_OfAnEarlierSchema_OpensWhole()
    {
        ControllerStore store = new(DatabaseLocation.OfFile(Frozen.Database("database-1.sql", _folder.FullName)));

        (_, uint generation, PolicySet policies, List<Registration> stages, _) = store.Open(Sample.Now);

        Assert.Equal((1u, 500, "fs1"), (generation, policies.Policies.Single().Max.Iops, stages.Single().Host));
        Assert.Single(store.Topology().Links);
        Assert.Equal(1UL << 20, store.Usage(0, long.MaxValue).SelectMany(hour => hour.Usage).Max(usage => usage.Bytes));
        Assert.Equal((("", ""), 0), (store.Authors(), store.Credentials().Count));
    }

    // A record gains fields only at its end, and one with a count in its middle can gain entries. So those are left to the facts.
    private static void AssertExtends(byte[] earlier, byte[] today)
    {
        for (
            (int from, int at) = (4, 4);
            from < earlier.Length;
            from += BitConverter.ToInt32(earlier, from), at += BitConverter.ToInt32(today, at)
        )
        {
            int length =
                BitConverter.ToUInt16(earlier, from + 4) == (ushort)WireRecord.DeviceStats
                    ? 6
                    : BitConverter.ToInt32(earlier, from);
            Assert.Equal(earlier[(from + 4)..(from + length)], today[(at + 4)..(at + length)]);
        }
    }
}
