using System.IO.Compression;
using Google.Protobuf;
using IOFlow.Protocol.Control;

namespace IOFlow.Protocol;

/// <summary>
/// One end of one call. Both ends remember each flow's last report, so a later one need only say how its numbers have
/// moved. Column by column those steps are small and alike, and compress well. Nothing is rounded.
/// </summary>
public sealed class ReportCodec
{
    private const int MostKnown = 50_000;
    private const int MostBytes = 8 << 20;
    private const int MostFields = 1024;

    // A row has the counters, the waits for so many buckets, and two histograms of a total and so many bins each.
    private const int Counters = FlowSample.CountsLength;
    private const int Buckets = 4;
    private const int Bins = TimeSample.MostBins;
    private const int TimeHeld = Counters + Buckets;
    private const int TimeBelow = TimeHeld + 1 + Bins;
    private const int Width = TimeBelow + 1 + Bins;

    /// <summary>Stands for each column in which nothing has moved, as is so in most. Those at the end are left out.</summary>
    private static readonly Column Unmoved = new();

    private readonly Dictionary<(uint Device, ulong Id), FlowSample> _known = [];

    /// <summary>Both ends do this at a registration, after which every flow is reported whole.</summary>
    public void Forget() => _known.Clear();

    /// <param name="inSteps">If not, the report is only remembered.</param>
    public void Pack(Report report, bool inSteps)
    {
        FlowSteps steps = new();
        List<FlowCounters> whole = [];
        Span<ulong> before = stackalloc ulong[Width];
        Span<ulong> after = stackalloc ulong[Width];
        FlowSample latest = new();
        ulong lastId = 0;
        foreach (FlowCounters flow in report.Flows)
        {
            if (
                !inSteps
                || !_known.TryGetValue((report.Device, flow.Id), out FlowSample? known)
                || known.CreatedNs != flow.CreatedNs
                || !Fits(flow)
            )
            {
                whole.Add(flow);
                continue;
            }

            latest.Take(flow, report.WithHistograms);
            Spread(known, report.WithHistograms, before);
            Spread(latest, report.WithHistograms, after);
            for (int column = 0; column < Width; column++)
            {
                if (after[column] != before[column])
                {
                    Append(ColumnAt(steps, column), steps.Ids.Count, (long)(after[column] - before[column]));
                }
            }

            steps.Ids.Add((long)(flow.Id - lastId));
            lastId = flow.Id;
        }

        Remember(report);
        byte[] plain = steps.Ids.Count > 0 ? steps.ToByteArray() : [];
        byte[] packed = new byte[BrotliEncoder.GetMaxCompressedLength(plain.Length)];
        if (
            plain.Length is > 0 and <= MostBytes
            && BrotliEncoder.TryCompress(plain, packed, out int length, quality: 4, window: 16)
        )
        {
            (report.Steps, report.StepsLength) = (
                UnsafeByteOperations.UnsafeWrap(packed.AsMemory(0, length)),
                (uint)plain.Length
            );
            report.Flows.Clear();
            report.Flows.AddRange(whole);
        }
    }

    /// <summary>Makes the report whole again. Returns what is wrong with it, or null.</summary>
    public string? Unpack(Report report)
    {
        if (StepsOf(report) is not { Ids.Count: <= MostKnown } steps)
        {
            return "a report's steps cannot be read";
        }

        (Column Column, int Place)[] columns =
        [
            .. steps
                .Columns.Take(Width)
                .Select((column, place) => (column, place))
                .Where(each => each.column.Steps.Count > 0),
        ];
        Span<ulong> row = stackalloc ulong[Width];
        ulong id = 0;
        for (int line = 0; line < steps.Ids.Count; line++)
        {
            if (
                !_known.TryGetValue((report.Device, id += (ulong)steps.Ids[line]), out FlowSample? known)
                || known.BucketWaitNs.Length > Buckets
            )
            {
                return "a report has steps for a flow that it has not reported whole";
            }

            Spread(known, report.WithHistograms, row);
            foreach ((Column column, int place) in columns)
            {
                row[place] += line < column.Steps.Count ? (ulong)column.Steps[line] : 0;
            }

            report.Flows.Add(Gather(id, known, row));
        }

        (report.Steps, report.StepsLength) = (ByteString.Empty, 0);
        Remember(report);
        return null;
    }

    private static bool Fits(FlowCounters flow) =>
        flow.BucketWaitNs.Count <= Buckets
        && !(flow.TimeHeld?.Bins.Count > Bins)
        && !(flow.TimeBelow?.Bins.Count > Bins);

    private static Column ColumnAt(FlowSteps steps, int place)
    {
        while (steps.Columns.Count <= place)
        {
            steps.Columns.Add(Unmoved);
        }

        return ReferenceEquals(steps.Columns[place], Unmoved) ? steps.Columns[place] = new() : steps.Columns[place];
    }

    private static void Append(Column column, int line, long step)
    {
        while (column.Steps.Count < line)
        {
            column.Steps.Add(0);
        }

        column.Steps.Add(step);
    }

    private static FlowSteps? StepsOf(Report report)
    {
        if (report.Steps.IsEmpty)
        {
            return new();
        }

        byte[] plain = new byte[Math.Min(report.StepsLength, MostBytes)];
        try
        {
            return BrotliDecoder.TryDecompress(report.Steps.Span, plain, out int length) && HasFewFields(plain, length)
                ? FlowSteps.Parser.ParseFrom(plain, 0, length)
                : null;
        }
        catch (InvalidProtocolBufferException)
        {
            return null;
        }
    }

    // A few compressed bytes can stand for millions of empty columns, each of which would be an object.
    private static bool HasFewFields(byte[] plain, int length)
    {
        using CodedInputStream input = new(plain, 0, length);
        for (int fields = 0; fields < MostFields && input.ReadTag() != 0; fields++)
        {
            input.SkipLastField();
        }

        return input.IsAtEnd;
    }

    private static void Spread(FlowSample flow, bool withBins, Span<ulong> row)
    {
        row.Clear();
        flow.Counts.CopyTo(row);
        for (int bucket = 0; bucket < Math.Min(Buckets, flow.BucketWaitNs.Length); bucket++)
        {
            row[Counters + bucket] = flow.BucketWaitNs[bucket].Value;
        }

        Spread(flow.TimeHeld, withBins, row[TimeHeld..]);
        Spread(flow.TimeBelow, withBins, row[TimeBelow..]);
    }

    private static void Spread(TimeSample time, bool withBins, Span<ulong> row)
    {
        row[0] = time.TotalNs;
        for (int bin = 0; withBins && bin < Math.Min(Bins, time.Bins.Length); bin++)
        {
            row[1 + bin] = time.Bins[bin];
        }
    }

    private static FlowCounters Gather(ulong id, FlowSample last, ReadOnlySpan<ulong> row)
    {
        FlowCounters flow = last.ToMessage(id, row);
        (flow.TimeHeld, flow.TimeBelow) = (Gather(row[TimeHeld..TimeBelow]), Gather(row[TimeBelow..]));
        foreach ((ulong bucket, _) in last.BucketWaitNs)
        {
            flow.BucketWaitNs[bucket] = row[Counters + flow.BucketWaitNs.Count];
        }

        return flow;
    }

    private static Histogram Gather(ReadOnlySpan<ulong> row)
    {
        Histogram histogram = new() { TotalNs = row[0] };
        ReadOnlySpan<ulong> bins = row[1..].TrimEnd(0UL);
        histogram.Bins.Capacity = bins.Length;
        foreach (ulong count in bins)
        {
            histogram.Bins.Add((uint)count);
        }

        return histogram;
    }

    private void Remember(Report report)
    {
        if (report.Complete)
        {
            HashSet<ulong> left = [.. report.Flows.Select(flow => flow.Id)];
            _known
                .Keys.Where(key => key.Device == report.Device && !left.Contains(key.Id))
                .ToList()
                .ForEach(key => _known.Remove(key));
        }

        foreach (FlowCounters flow in report.Flows)
        {
            if (_known.TryGetValue((report.Device, flow.Id), out FlowSample? known) || _known.Count < MostKnown)
            {
                (known ?? (_known[(report.Device, flow.Id)] = new())).Take(flow, report.WithHistograms);
            }
        }
    }
}
