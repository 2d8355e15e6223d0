using System.Text;
using IOFlow.Protocol.Control;

namespace IOFlow.Protocol.Wire;

/// <summary>A message from a stage: the reply to a call, or an event. Unknown records and fields are skipped.</summary>
public sealed class StageReply
{
    private static readonly string[] BypassReasons =
    [
        "draining",
        "unnamed-create",
        "no-rule",
        "no-data",
        "paging",
        "nested",
        "irql",
        "own-io",
        "unresolved",
        "no-memory",
        "cleanup",
        "offload",
        "switch",
    ];
    private const uint RuleMissEvent = 1;
    private const uint DevicesEvent = 16;

    /// <summary>Throws <see cref="IOException"/> if the message is cut short.</summary>
    public StageReply(byte[] message)
    {
        using BinaryReader fields = new(new MemoryStream(message));
        for (long start = sizeof(uint); start < message.Length;)
        {
            fields.BaseStream.Position = start;
            start += fields.ReadUInt32();
            Read((WireRecord)fields.ReadUInt16(), fields, start);
            if (fields.BaseStream.Position > start)
            {
                throw new EndOfStreamException("a record from the stage is shorter than its fields");
            }
        }
    }

    public bool IsEvent { get; private set; }

    /// <summary>Whether this is the event that calls for getQueueInfo.</summary>
    public bool DevicesChanged { get; private set; }

    /// <summary>Whether this is the event for IO that waits for a rule.</summary>
    public bool HasRuleMiss { get; private set; }

    public StageStatusCode Status { get; private set; }

    /// <summary>The position in its batch, from 1, of the call that was refused.</summary>
    public uint FailedCall { get; private set; }

    /// <summary>The version that the stage has now.</summary>
    public (ulong Epoch, ulong Sequence) Version { get; private set; }

    public Role Role { get; private set; }

    public string Release { get; private set; } = "";

    /// <summary>Of those that this version knows.</summary>
    public List<string> Features { get; } = [];

    public bool IsBypassed { get; private set; }

    /// <summary>The possible next hops, the default first.</summary>
    public List<string> Hops { get; } = [];

    public List<Device> Devices { get; } = [];

    public Report Report { get; } = new();

    /// <summary>The first flow that did not fit the reply, or 0.</summary>
    public ulong NextFlow { get; private set; }

    internal static string ReadText(BinaryReader fields) =>
        Encoding.UTF8.GetString(fields.ReadBytes(fields.ReadUInt16()));

    private static Histogram ReadHistogram(BinaryReader fields) =>
        new()
        {
            TotalNs = fields.ReadUInt64(),
            Bins = { Enumerable.Range(0, fields.ReadByte()).Select(_ => fields.ReadUInt32()) },
        };

    private static FlowCounters ReadFlow(BinaryReader fields, long end)
    {
        FlowCounters flow = new()
        {
            Id = fields.ReadUInt64(),
            Queue = fields.ReadUInt64(),
            CreatedNs = fields.ReadUInt64(),
        };
        uint flags = fields.ReadUInt32();
        (flow.GovernedUpstream, flow.RuleMiss) = ((flags & 1) != 0, (flags & 2) != 0);
        (flow.Vm, flow.Disk) = (ReadText(fields), ReadText(fields));
        (flow.Held, flow.InFlight) = (fields.ReadUInt32(), fields.ReadUInt32());
        (flow.Reads, flow.Writes, flow.Creates) = (fields.ReadUInt64(), fields.ReadUInt64(), fields.ReadUInt64());
        (flow.NormalizedIos, flow.Bytes, flow.DeviceNs) = (
            fields.ReadUInt64(),
            fields.ReadUInt64(),
            fields.ReadUInt64()
        );
        (flow.Released, flow.Forced, flow.Cancelled) = (fields.ReadUInt64(), fields.ReadUInt64(), fields.ReadUInt64());
        (flow.PastSize, flow.WindowWaitNs) = (fields.ReadUInt64(), fields.ReadUInt64());
        for (int gates = fields.ReadUInt16(); gates > 0; gates--)
        {
            flow.BucketWaitNs[fields.ReadUInt64()] = fields.ReadUInt64();
        }

        (flow.TimeHeld, flow.TimeBelow) = (ReadHistogram(fields), ReadHistogram(fields));
        flow.Host = fields.BaseStream.Position < end ? ReadText(fields) : "";
        flow.Occupancy = fields.BaseStream.Position < end ? fields.ReadUInt64() : 0;
        (flow.Scans, flow.Detections, flow.FailedScans) =
            fields.BaseStream.Position < end
                ? (fields.ReadUInt64(), fields.ReadUInt64(), fields.ReadUInt64())
                : default;
        if (fields.BaseStream.Position < end)
        {
            (flow.WrittenBytes, flow.Dropped) = (fields.ReadUInt64(), fields.ReadUInt64());
            (flow.Hastened, flow.Late) = (fields.ReadUInt64(), fields.ReadUInt64());
            (flow.LateNs, flow.LateHeldNs) = (fields.ReadUInt64(), fields.ReadUInt64());
        }

        flow.DiskBytes = fields.BaseStream.Position < end ? fields.ReadUInt64() : 0;
        flow.WouldHold = fields.BaseStream.Position < end ? fields.ReadUInt64() : 0;
        return flow;
    }

    private static Work ReadWork(BinaryReader fields) =>
        new()
        {
            SaturatedNs = fields.ReadUInt64(),
            RunStarts = fields.ReadUInt64(),
            CacheHits = fields.ReadUInt64(),
            Weights = { Enumerable.Range(0, 4 * fields.ReadByte()).Select(_ => fields.ReadUInt64()) },
        };

    private void Read(WireRecord kind, BinaryReader fields, long end)
    {
        switch (kind)
        {
            case WireRecord.Event:
                IsEvent = true;
                fields.ReadUInt32();
                uint events = fields.ReadUInt32();
                DevicesChanged |= (events & DevicesEvent) != 0;
                HasRuleMiss |= (events & RuleMissEvent) != 0;
                break;
            case WireRecord.Result:
                (Status, FailedCall) = ((StageStatusCode)fields.ReadUInt32(), fields.ReadUInt32());
                Version = (fields.ReadUInt64(), fields.ReadUInt64());
                break;
            case WireRecord.StageInfo:
                fields.ReadUInt16();
                Role = (Role)fields.ReadByte();
                // The fields that it can match, its timer's tick and the count of its devices.
                fields.BaseStream.Position += sizeof(uint) + sizeof(ulong) + sizeof(uint);
                Hops.AddRange(Enumerable.Range(0, fields.ReadUInt16()).Select(_ => ReadText(fields)));
                if (fields.BaseStream.Position < end)
                {
                    (Release, uint features, IsBypassed) = (
                        ReadText(fields),
                        fields.ReadUInt32(),
                        fields.ReadBoolean()
                    );
                    Features.AddRange(Feature.All.Where((_, bit) => (features & (1u << bit)) != 0));
                }

                break;
            case WireRecord.DeviceInfo:
                Devices.Add(
                    new Device
                    {
                        Id = fields.ReadUInt32(),
                        Share = ReadText(fields),
                        Location = ReadText(fields),
                    }
                );
                break;
            case WireRecord.DeviceStats:
                (Report.TimeNs, Report.Held, Report.InFlight) = (
                    fields.ReadUInt64(),
                    fields.ReadUInt32(),
                    fields.ReadUInt32()
                );
                (Report.Rules, Report.Queues) = (fields.ReadUInt32(), fields.ReadUInt32());
                for (int reason = 0, reasons = fields.ReadByte(); reason < reasons; reason++)
                {
                    Report.Bypassed[BypassReasons.ElementAtOrDefault(reason) ?? $"reason-{reason}"] =
                        fields.ReadUInt64();
                }

                (Report.RecentWaitNs, Report.RecentBelowNs) =
                    fields.BaseStream.Position < end ? (fields.ReadUInt64(), fields.ReadUInt64()) : default;
                Report.FirstReportNs = fields.BaseStream.Position < end ? fields.ReadUInt64() : 0;
                Report.Work = fields.BaseStream.Position < end ? ReadWork(fields) : null;
                break;
            case WireRecord.FlowStats:
                Report.Flows.Add(ReadFlow(fields, end));
                break;
            case WireRecord.MoreStats:
                NextFlow = fields.ReadUInt64();
                break;
        }
    }
}
