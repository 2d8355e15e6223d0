using System.IO.Hashing;
using System.Runtime.InteropServices;
using System.Text;
using IOFlow.Protocol.Control;

namespace IOFlow.Slave.Latency;

/// <summary>A probe and its answer, as a UDP datagram (docs/latency.md). Each time is on its own machine's clock.</summary>
[StructLayout(LayoutKind.Sequential, Pack = 1)]
internal readonly record struct Probe(
    uint Kind,
    uint Device,
    ulong Stage,
    long SentNs,
    long ArrivedNs = 0,
    long AnsweredNs = 0,
    ulong WaitNs = 0,
    ulong BelowNs = 0
)
{
    public const int Size = 56;

    /// <summary>"IOP1" and "IOA1".</summary>
    public const uint Question = 0x31504F49;
    public const uint Answer = 0x31414F49;

    public static ulong KeyOf(string stage) => XxHash64.HashToUInt64(Encoding.UTF8.GetBytes(stage));

    public static long NowNs(TimeProvider time) =>
        (long)((Int128)time.GetTimestamp() * 1_000_000_000 / time.TimestampFrequency);

    /// <summary>Null for anything else. A later version may append fields.</summary>
    public static Probe? Parse(ReadOnlySpan<byte> datagram, uint kind) =>
        MemoryMarshal.TryRead(datagram, out Probe probe) && probe.Kind == kind ? probe : null;

    public Probe Answered(long arrivedNs, long nowNs, Report device) =>
        new(Answer, Device, Stage, SentNs, arrivedNs, nowNs, device.RecentWaitNs, device.RecentBelowNs);

    public byte[] ToBytes() => MemoryMarshal.AsBytes<Probe>([this]).ToArray();
}
