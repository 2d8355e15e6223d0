using System.Runtime.CompilerServices;
using IOFlow.Protocol.Control;

namespace IOFlow.Protocol;

/// <summary>
/// What is kept of a flow's <see cref="FlowCounters"/>. It is overwritten in place: if each report's messages were kept
/// until the next, the garbage collector would copy them all, in pauses longer than a control round.
/// </summary>
public sealed class FlowSample
{
    internal const int CountsLength = 25;

    private CountArray _counts;
    private KeyValuePair<ulong, ulong>[] _bucketWaitNs = [];
    private TimeSample _timeHeld = new(0, []);
    private TimeSample _timeBelow = new(0, []);

    public ulong Queue { get; private set; }

    public ulong CreatedNs { get; private set; }

    public bool GovernedUpstream { get; private set; }

    public bool RuleMiss { get; private set; }

    public string Vm { get; private set; } = "";

    public string Disk { get; private set; } = "";

    public string Host { get; private set; } = "";

    public ulong Held => _counts[0];

    public ulong InFlight => _counts[1];

    public ulong Reads => _counts[2];

    public ulong Writes => _counts[3];

    public ulong Creates => _counts[4];

    public ulong NormalizedIos => _counts[5];

    public ulong Bytes => _counts[6];

    public ulong DeviceNs => _counts[7];

    public ulong Released => _counts[8];

    public ulong Forced => _counts[9];

    public ulong Cancelled => _counts[10];

    public ulong PastSize => _counts[11];

    public ulong WindowWaitNs => _counts[12];

    public ulong Occupancy => _counts[13];

    public ulong Scans => _counts[14];

    public ulong Detections => _counts[15];

    public ulong FailedScans => _counts[16];

    public ulong WrittenBytes => _counts[17];

    public ulong Dropped => _counts[18];

    public ulong Hastened => _counts[19];

    public ulong Late => _counts[20];

    public ulong LateNs => _counts[21];

    public ulong LateHeldNs => _counts[22];

    public ulong WouldHold => _counts[24];

    public ReadOnlySpan<KeyValuePair<ulong, ulong>> BucketWaitNs => _bucketWaitNs;

    public TimeSample TimeHeld => _timeHeld;

    public TimeSample TimeBelow => _timeBelow;

    /// <summary>In the order of a report's columns.</summary>
    internal ReadOnlySpan<ulong> Counts => _counts;

    /// <param name="withBins">If not, the histograms keep those that they have.</param>
    public void Take(FlowCounters flow, bool withBins)
    {
        (Queue, CreatedNs) = (flow.Queue, flow.CreatedNs);
        (GovernedUpstream, RuleMiss) = (flow.GovernedUpstream, flow.RuleMiss);
        Name(flow.Vm, flow.Disk, flow.Host);
        ReadOnlySpan<ulong> counts =
        [
            flow.Held,
            flow.InFlight,
            flow.Reads,
            flow.Writes,
            flow.Creates,
            flow.NormalizedIos,
            flow.Bytes,
            flow.DeviceNs,
            flow.Released,
            flow.Forced,
            flow.Cancelled,
            flow.PastSize,
            flow.WindowWaitNs,
            flow.Occupancy,
            flow.Scans,
            flow.Detections,
            flow.FailedScans,
            flow.WrittenBytes,
            flow.Dropped,
            flow.Hastened,
            flow.Late,
            flow.LateNs,
            flow.LateHeldNs,
            flow.DiskBytes,
            flow.WouldHold,
        ];
        counts.CopyTo(_counts);
        Array.Resize(ref _bucketWaitNs, flow.BucketWaitNs.Count);
        ((ICollection<KeyValuePair<ulong, ulong>>)flow.BucketWaitNs).CopyTo(_bucketWaitNs, 0);
        Take(ref _timeHeld, flow.TimeHeld, withBins);
        Take(ref _timeBelow, flow.TimeBelow, withBins);
    }

    public void Take(FlowSample other)
    {
        (Queue, CreatedNs, _counts) = (other.Queue, other.CreatedNs, other._counts);
        (GovernedUpstream, RuleMiss) = (other.GovernedUpstream, other.RuleMiss);
        Name(other.Vm, other.Disk, other.Host);
        Array.Resize(ref _bucketWaitNs, other._bucketWaitNs.Length);
        other.BucketWaitNs.CopyTo(_bucketWaitNs);
        Take(ref _timeHeld, other._timeHeld);
        Take(ref _timeBelow, other._timeBelow);
    }

    /// <summary>A message with this flow's names and those counts, and as yet no waits or histograms.</summary>
    internal FlowCounters ToMessage(ulong id, ReadOnlySpan<ulong> counts) =>
        new()
        {
            Id = id,
            Queue = Queue,
            CreatedNs = CreatedNs,
            GovernedUpstream = GovernedUpstream,
            RuleMiss = RuleMiss,
            Vm = Vm,
            Disk = Disk,
            Host = Host,
            Held = (uint)counts[0],
            InFlight = (uint)counts[1],
            Reads = counts[2],
            Writes = counts[3],
            Creates = counts[4],
            NormalizedIos = counts[5],
            Bytes = counts[6],
            DeviceNs = counts[7],
            Released = counts[8],
            Forced = counts[9],
            Cancelled = counts[10],
            PastSize = counts[11],
            WindowWaitNs = counts[12],
            Occupancy = counts[13],
            Scans = counts[14],
            Detections = counts[15],
            FailedScans = counts[16],
            WrittenBytes = counts[17],
            Dropped = counts[18],
            Hastened = counts[19],
            Late = counts[20],
            LateNs = counts[21],
            LateHeldNs = counts[22],
            DiskBytes = counts[23],
            WouldHold = counts[24],
        };

    private static void Take(ref TimeSample kept, Histogram? histogram, bool withBins)
    {
        uint[] bins = withBins ? Cleared(kept.Bins, histogram?.Bins.Count ?? 0) : kept.Bins;
        if (withBins)
        {
            histogram?.Bins.CopyTo(bins, 0);
        }

        kept = new(histogram?.TotalNs ?? 0, bins);
    }

    private static void Take(ref TimeSample kept, TimeSample other)
    {
        kept = new(other.TotalNs, Cleared(kept.Bins, other.Bins.Length));
        other.Bins.CopyTo(kept.Bins, 0);
    }

    private static uint[] Cleared(uint[] bins, int length)
    {
        Array.Clear(bins);
        return bins.Length < length ? new uint[length] : bins;
    }

    // An equal text in place of the one that is kept would have to survive too.
    private void Name(string vm, string disk, string host)
    {
        if (vm != Vm || disk != Disk || host != Host)
        {
            (Vm, Disk, Host) = (vm, disk, host);
        }
    }

    [InlineArray(CountsLength)]
    private struct CountArray
    {
        private ulong _first;
    }
}

/// <summary>What is kept of a <see cref="Histogram"/>. Bins past the last are 0.</summary>
public readonly record struct TimeSample(ulong TotalNs, uint[] Bins)
{
    /// <summary>IOFLOW_HISTOGRAM_BINS.</summary>
    public const int MostBins = 52;
}
