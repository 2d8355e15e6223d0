using System.IO.Compression;
using System.Reflection;
using Google.Protobuf;
using Google.Protobuf.Reflection;
using IOFlow.Protocol;
using IOFlow.Protocol.Control;
using IOFlow.Simulator;
using IOFlow.Slave;

namespace IOFlow.Tests.Slave;

public sealed class ReportTests
{
    private readonly Random _random = new(1);
    private readonly ReportCodec _slave = new();
    private readonly ReportCodec _controller = new();

    // By reflection, so that a counter which the codec does not know fails here.
    [Fact]
    public void Codec_OnAnyRunOfReports_GivesBackEveryNumber()
    {
        int stepped = 0;
        for (int round = 0; round < 300; round++)
        {
            Report report = new()
            {
                Device = (uint)_random.Next(2),
                WithHistograms = _random.Next(2) == 0,
                Complete = _random.Next(20) == 0,
            };
            report.Flows.AddRange(
                Enumerable
                    .Range(1, 12)
                    .Where(_ => _random.Next(3) > 0)
                    .Select(id => Flow(id, born: round / 100, report.WithHistograms))
            );
            Report sent = report.Clone();
            _slave.Pack(sent, inSteps: round > 2);
            Report received = Report.Parser.ParseFrom(sent.ToByteArray());
            stepped += report.Flows.Count - received.Flows.Count;

            Assert.Null(_controller.Unpack(received));

            Assert.Equal(report.Flows, received.Flows.OrderBy(flow => flow.Id));
        }

        Assert.InRange(stepped, 1000, 2400);
    }

    [Fact]
    public void Sample_OfAFlow_HasEachFieldUnderItsOwnName()
    {
        PropertyInfo[] fields =
        [
            .. typeof(FlowSample)
                .GetProperties()
                .Where(field => field.PropertyType.IsPrimitive || field.PropertyType == typeof(string)),
        ];
        (FlowSample taken, FlowSample copy) = (new(), new());
        for (int id = 1; id < 10; id++)
        {
            FlowCounters flow = Flow(id, born: id, histograms: true);
            taken.Take(flow, withBins: true);
            copy.Take(taken);

            Assert.Equal(
                fields.Select(field => $"{field.Name} {typeof(FlowCounters).GetProperty(field.Name)!.GetValue(flow)}"),
                fields.Select(field => $"{field.Name} {field.GetValue(copy)}")
            );
        }

        Assert.Contains(fields, field => field.Name == nameof(FlowSample.Dropped));
    }

    [Fact]
    public void Codec_StepsThatAreDamagedOrOfUnknownFlows_AreRefused()
    {
        Report Packed()
        {
            Report report = new() { Flows = { Flow(1, born: 0, histograms: false) } };
            _slave.Pack(report, inSteps: true);
            return report;
        }

        Assert.Empty(Packed().Steps);

        Assert.Contains("not reported whole", _controller.Unpack(Packed()));
        Assert.Contains("cannot be read", _controller.Unpack(new(Packed()) { StepsLength = 3 }));
        Assert.Contains(
            "cannot be read",
            _controller.Unpack(new() { Steps = ByteString.CopyFromUtf8("nonsense"), StepsLength = uint.MaxValue })
        );
    }

    [Fact]
    public void Unpack_AMillionEmptyColumns_IsRefused()
    {
        byte[] plain = new FlowSteps { Columns = { Enumerable.Repeat(new Column(), 1_000_000) } }.ToByteArray();
        byte[] packed = new byte[1000];
        Assert.True(BrotliEncoder.TryCompress(plain, packed, out int length, quality: 4, window: 16));

        Assert.Contains(
            "cannot be read",
            _controller.Unpack(
                new() { Steps = ByteString.CopyFrom(packed, 0, length), StepsLength = (uint)plain.Length }
            )
        );
    }

    [Theory]
    [InlineData(90, 0, 50)]
    [InlineData(500, 0, 250)]
    [InlineData(120, 300, 300)]
    [InlineData(10_000, 0, 1000)]
    [InlineData(0, 5000, 1000)]
    public void Spacing_WithManyFlowsOrInALargeFleet_GrowsUpToASecond(int flows, int askedMs, int expectedMs)
    {
        ReportPacing pacing = new(new VirtualClock());
        pacing.Note(new() { Flows = { Enumerable.Repeat(new FlowCounters(), flows) } }, watched: true);

        Assert.Equal(expectedMs, pacing.Spacing(TimeSpan.FromMilliseconds(askedMs)).TotalMilliseconds);
    }

    private FlowCounters Flow(int id, int born, bool histograms)
    {
        ulong Number() => _random.Next(3) == 0 ? 0 : (ulong)_random.NextInt64() << _random.Next(2) >> _random.Next(64);
        Histogram Times() =>
            new()
            {
                TotalNs = Number(),
                Bins = { Enumerable.Range(0, histograms ? _random.Next(53) : 0).Select(_ => (uint)Number() | 1) },
            };
        FlowCounters flow = new()
        {
            Queue = 7,
            GovernedUpstream = true,
            RuleMiss = true,
            Vm = $"uid:{id}",
            Disk = $"{born}.vhdx",
            Host = "hv1",
            TimeHeld = Times(),
            TimeBelow = Times(),
        };
        foreach (
            FieldDescriptor field in FlowCounters
                .Descriptor.Fields.InFieldNumberOrder()
                .Where(field => field.FieldType is FieldType.UInt32 or FieldType.UInt64)
        )
        {
            field.Accessor.SetValue(flow, field.FieldType == FieldType.UInt32 ? (object)(uint)Number() : Number());
        }

        (flow.Id, flow.CreatedNs) = ((ulong)id, (ulong)born);
        flow.BucketWaitNs.Add(Enumerable.Range(1, id % 6).ToDictionary(bucket => (ulong)bucket, _ => Number()));
        return flow;
    }
}
