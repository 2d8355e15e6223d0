using System.Buffers.Binary;
using System.Text;
using IOFlow.Protocol.Control;

namespace IOFlow.Protocol.Wire;

/// <summary>Writes the seven calls as the bytes that every stage takes (docs/stage-api.md).</summary>
public static class StageCalls
{
    private const byte NoMark = 255;
    private const int AddressBytes = 16;

    public static byte[] GetQueueInfo() => Message(WireRecord.GetQueueInfo, _ => { });

    /// <param name="firstFlow">0, or where the last reply left off.</param>
    public static byte[] GetQueueStats(uint device, bool unchangedToo, bool histograms, ulong firstFlow) =>
        Message(WireRecord.GetQueueStats, fields =>
        {
            fields.Write(device);
            fields.Write((unchangedToo ? 1u : 0) | (histograms ? 2u : 0));
            fields.Write(0UL);
            fields.Write(firstFlow);
        });

    /// <summary>getQueueStats for a queue that no stage has, so that no flow's news is used up.</summary>
    public static byte[] GetDeviceStats(uint device) => Message(WireRecord.GetQueueStats, fields =>
        {
            const uint OneQueueOnly = 4;
            fields.Write(device);
            fields.Write(OneQueueOnly);
            fields.Write(ulong.MaxValue);
            fields.Write(0UL);
        });

    public static byte[] SetDirectory(StageDirectory directory) =>
        Message(
            WireRecord.Directory,
            _ => { },
            writer =>
            {
                Records(writer, WireRecord.Place, directory.Places, WritePlace);
                Records(writer, WireRecord.EnrolledHost, directory.Hosts, WriteHost);
                Records(writer, WireRecord.Disk, directory.Disks, (fields, disk) =>
                    WriteTexts(fields, [disk.Path, disk.VmSid, disk.Host])
                );
            }
        );

    public static byte[] DeclareHops(IReadOnlyCollection<string> names) => Message(WireRecord.DeclareHops, fields =>
        {
            fields.Write(ushort.CreateSaturating(names.Count));
            WriteTexts(fields, names);
        });

    public static byte[] SetBypass(bool on) => Message(WireRecord.SetBypass, fields => fields.Write(on));

    /// <summary>Answers a scan, or asks for more of it. With no scan, or with a verdict, it asks for the next.</summary>
    public static byte[] AnswerScan(int hop, ScanJob? job, ScanAnswer answer, int offset = 0) =>
        Message(WireRecord.ScanAnswer, fields =>
        {
            fields.Write((ushort)hop);
            fields.Write(job?.Device ?? 0);
            fields.Write(job?.Id ?? 0);
            fields.Write((byte)answer);
            fields.Write(offset);
        });

    /// <param name="hops">The stage's, as getQueueInfo lists them.</param>
    public static byte[] Apply(Batch batch, List<string> hops) =>
        Message(
            WireRecord.Batch,
            fields =>
            {
                fields.Write(batch.Epoch);
                fields.Write(batch.Sequence);
                fields.Write(batch.Replace ? 1u : 0);
            },
            calls =>
            {
                foreach (DeviceChanges changes in batch.Devices)
                {
                    Write(calls, changes, hops);
                }
            }
        );

    private static void Write(BinaryWriter writer, DeviceChanges changes, List<string> hops)
    {
        void Calls<T>(WireRecord kind, IEnumerable<T> items, Action<BinaryWriter, T> fields) =>
            Records(writer, kind, items, (_, item) =>
            {
                writer.Write(changes.Device);
                fields(writer, item);
            });

        Calls(
            WireRecord.ConfigureTokenBucketCosts,
            (changes.LiveSettings ?? changes.Settings) is { } settings ? [settings] : Array.Empty<DeviceSettings>(),
            WriteSettings
        );
        Calls(WireRecord.ConfigureTokenBucket, changes.Buckets, WriteBucket);
        Calls(WireRecord.ConfigureQueueService, changes.Queues, WriteService);
        Calls(WireRecord.ConfigureQueueRouting, changes.Queues, (fields, queue) =>
        {
            fields.Write(queue.Id);
            fields.Write(ushort.CreateSaturating(queue.NextHop));
        });
        Calls(
            WireRecord.ConfigureQueueRouting,
            changes.Rules.Select(rule => rule.Route).OfType<RouteHop>().Distinct(),
            (fields, route) =>
            {
                fields.Write(route.Queue);
                fields.Write(route.Hop.Length == 0 ? (ushort)0 : (ushort)hops.LastIndexOf(route.Hop));
                fields.Write(byte.CreateSaturating(route.Flags));
            }
        );
        Calls(WireRecord.RemoveQueueRule, changes.RemovedRules, (fields, id) => fields.Write(id));
        Calls(WireRecord.CreateQueueRule, changes.Rules, WriteRule);
    }

    private static void WritePlace(BinaryWriter fields, Place place)
    {
        fields.Write(place.DisksOnly ? 1u : 0);
        WriteTexts(fields, [place.Root, place.Share, place.Location]);
    }

    private static void WriteHost(BinaryWriter fields, EnrolledHost host)
    {
        fields.Write(host.HasClientStage ? 1u : 0);
        WriteTexts(fields, [host.Name, host.AccountSid]);
        fields.Write(ushort.CreateSaturating(host.Addresses.Count));
        WriteTexts(fields, host.Addresses);
    }

    private static void WriteSettings(BinaryWriter fields, DeviceSettings settings)
    {
        fields.Write(
            (settings.ReportActivity ? 1u : 0)
                | (settings.AskUnknownVms ? 2u : 0)
                | (settings.ServerChargesUsers ? 4u : 0)
                | (settings.Observe ? 8u : 0)
        );
        fields.Write(settings.WindowNs);
        fields.Write(settings.MinimumDepth);
        fields.Write(settings.FlowDepth);
        fields.Write(settings.HoldLimitNs);
        fields.Write(settings.NormalizationBytes);
        fields.Write(byte.CreateSaturating(settings.Costs.Count));
        foreach (CostPoint point in settings.Costs)
        {
            fields.Write(point.Size);
            fields.Write(point.RandomReadNs);
            fields.Write(point.RandomWriteNs);
            fields.Write(point.SequentialReadNs);
            fields.Write(point.SequentialWriteNs);
        }

        fields.Write(settings.MinimumPieces);
        fields.Write(settings.WindowIsAverage);
        fields.Write(settings.SqueezeBytes);
        fields.Write(settings.TurnNs);
        fields.Write(settings.RunStartNs);
    }

    private static void WriteBucket(BinaryWriter fields, Bucket bucket)
    {
        fields.Write(bucket.Id);
        WriteRate(fields, bucket.Rates.NormalizedIos);
        WriteRate(fields, bucket.Rates.Bytes);
        WriteRate(fields, bucket.Rates.DeviceNs);
    }

    private static void WriteService(BinaryWriter fields, Queue queue)
    {
        fields.Write(queue.Id);
        fields.Write((byte)queue.FloorCurrency);
        WriteRate(fields, queue.FloorPerSecond);
        fields.Write((byte)queue.WeightCurrency);
        WriteRate(fields, queue.Weight);
        fields.Write(byte.CreateSaturating(queue.Priority));
        fields.Write(queue.Size);
        fields.Write(byte.CreateSaturating(queue.Buckets.Count));
        foreach (ulong bucket in queue.Buckets)
        {
            fields.Write(bucket);
        }

        fields.Write(queue.AlwaysCharges);
        fields.Write(queue.Mark is { HasDscp: true } ? byte.CreateSaturating(queue.Mark.Dscp) : NoMark);
        fields.Write(queue.Mark is { HasPcp: true } ? byte.CreateSaturating(queue.Mark.Pcp) : NoMark);
        if (queue.Latency is { } latency)
        {
            fields.Write(latency.TargetNs);
            fields.Write(latency.ReadSlackNs);
            fields.Write(latency.WriteSlackNs);
            fields.Write(latency.NsPerKb);
        }
    }

    private static void WriteRule(BinaryWriter fields, Rule rule)
    {
        fields.Write(rule.Id);
        fields.Write(rule.Rank);
        fields.Write(
            (byte)(
                rule.Route is not null ? 2
                : rule.HasCapBucket ? 1
                : 0
            )
        );
        fields.Write(rule.Route?.Queue ?? (rule.HasCapBucket ? rule.CapBucket : rule.Queue));
        fields.Write(byte.CreateSaturating(rule.Operations));
        WriteTexts(fields, [rule.Vm, rule.Share, rule.File, rule.Disk, rule.Host]);
        if (rule.Connection is { } connection)
        {
            fields.Write(true);
            fields.Write(byte.CreateSaturating(connection.Protocol));
            WriteEndpoint(fields, connection.From);
            WriteEndpoint(fields, connection.To);
        }
    }

    private static void WriteEndpoint(BinaryWriter fields, EndpointPattern? pattern)
    {
        fields.Write(pattern is { Address.Length: AddressBytes } ? pattern.Address.Span : new byte[AddressBytes]);
        fields.Write(byte.CreateSaturating(pattern?.PrefixLength ?? 0));
        fields.Write(ushort.CreateSaturating(pattern?.FirstPort ?? 0));
        fields.Write(ushort.CreateSaturating(pattern?.LastPort ?? ushort.MaxValue));
    }

    private static void WriteTexts(BinaryWriter fields, IEnumerable<string> texts)
    {
        foreach (string text in texts)
        {
            byte[] bytes = text.Length == 0 ? [] : Encoding.UTF8.GetBytes(text);
            fields.Write(ushort.CreateSaturating(bytes.Length));
            fields.Write(bytes);
        }
    }

    // In thousandths. A tiny rate must not round to 0, which is unlimited.
    private static void WriteRate(BinaryWriter fields, double perSecond) =>
        fields.Write(perSecond == 0 ? 0 : Math.Max(1, ulong.CreateSaturating(Math.Round(perSecond * 1000))));

    private static byte[] Message(WireRecord kind, Action<BinaryWriter> fields, Action<BinaryWriter>? calls = null)
    {
        using MemoryStream bytes = new();
        using BinaryWriter writer = new(bytes, Encoding.UTF8);
        writer.Write(0u);
        int start = Begin(writer, kind);
        fields(writer);
        End(writer, start);
        calls?.Invoke(writer);
        End(writer, 0);
        return bytes.ToArray();
    }

    private static void Records<T>(
        BinaryWriter writer,
        WireRecord kind,
        IEnumerable<T> items,
        Action<BinaryWriter, T> fields
    )
    {
        foreach (T item in items)
        {
            int start = Begin(writer, kind);
            fields(writer, item);
            End(writer, start);
        }
    }

    private static int Begin(BinaryWriter writer, WireRecord kind)
    {
        int start = (int)writer.BaseStream.Position;
        writer.Write(0u);
        writer.Write((ushort)kind);
        return start;
    }

    private static void End(BinaryWriter writer, int start) =>
        BinaryPrimitives.WriteInt32LittleEndian(
            ((MemoryStream)writer.BaseStream).GetBuffer().AsSpan(start),
            (int)writer.BaseStream.Position - start
        );
}
