using System.Globalization;
using CsvHelper;
using CsvHelper.Configuration;
using IOFlow.Policies.Language;

namespace IOFlow.Simulator.Language;

internal enum TraceFormat
{
    Msr,
    DiskSim,
}

/// <summary>Reads one block trace.</summary>
internal sealed class TraceReader(Action<Problem> report)
{
    private const int MostErrors = 20;
    private const int SectorBytes = 512;
    private const long MostOffset = 1L << 60;

    private static readonly string[] MsrColumns =
    [
        "Timestamp",
        "Hostname",
        "DiskNumber",
        "Type",
        "Offset",
        "Size",
        "ResponseTime",
    ];

    private static readonly CsvConfiguration Csv = new(CultureInfo.InvariantCulture)
    {
        DetectDelimiter = true,
        TrimOptions = TrimOptions.Trim,
        BadDataFound = null,
    };

    private readonly Dictionary<(string Host, long Number), int> _disks = [];

    /// <summary>Null after an error.</summary>
    public Trace? Read(string path, TraceFormat format)
    {
        if (new FileInfo(path).Length > ScenarioLimits.TraceBytes)
        {
            throw new ProblemException($"{path} is past the limit of {Units.FormatSize(ScenarioLimits.TraceBytes)}");
        }

        if (Path.GetExtension(path).ToUpperInvariant() is ".GZ" or ".ZIP" or ".TAR" or ".XLSX")
        {
            throw new ProblemException($"{path} is packed; unpack it, or save it as text");
        }

        using StreamReader text = new(path);
        List<TraceRecord> records = [];
        int errors = 0;
        foreach ((int line, string[]? fields) in format == TraceFormat.Msr ? MsrRows(text) : DiskSimRows(text))
        {
            try
            {
                records.Add(
                    fields is null ? throw new ProblemException("a quote on this line is not closed")
                    : format == TraceFormat.Msr ? ParseMsr(fields)
                    : ParseDiskSim(fields)
                );
            }
            catch (ProblemException problem)
            {
                report(new Problem(new Position(line, 1), problem.Message));
                errors++;
            }

            if (errors == MostErrors || records.Count > ScenarioLimits.TraceRecords)
            {
                report(
                    new Problem(
                        new Position(line, 1),
                        errors == MostErrors
                            ? $"stopped after {MostErrors} errors"
                            : $"the trace is past the limit of {ScenarioLimits.TraceRecords:N0} requests"
                    )
                );
                return null;
            }
        }

        return errors > 0 ? null
            : records.Count > 0 ? FromItsStart(records, format == TraceFormat.Msr ? TimeSpan.NanosecondsPerTick : 1)
            : throw new ProblemException($"{path} has no requests");
    }

    // Times are in the file's unit until here, since those of Windows do not fit 64 bits as nanoseconds.
    private static Trace FromItsStart(List<TraceRecord> records, long nsPerUnit)
    {
        long first = records.Min(record => record.TimeNs);
        long latest = long.MaxValue / 4 / nsPerUnit;

        // Traces that were logged on completion are not quite in order.
        return new Trace(
            [
                .. records
                    .OrderBy(record => record.TimeNs)
                    .Select(record => record with { TimeNs = Math.Min(record.TimeNs - first, latest) * nsPerUnit }),
            ]
        );
    }

    private static IEnumerable<(int Line, string[]? Fields)> MsrRows(TextReader text)
    {
        using CsvParser parser = new(text, Csv);
        while (parser.Read())
        {
            string[] fields = parser.Record!;

            // A stray quote takes in the lines after it.
            int swallowed = fields.Sum(field => field.Count(c => c == '\n'));
            if (swallowed > 0)
            {
                yield return (Math.Max(1, parser.RawRow - parser.RawRecord.Count(c => c == '\n')), null);
            }
            else if (
                fields.Any(field => field.Length > 0)
                && !IsComment(fields)
                && !fields.Take(6).SequenceEqual(MsrColumns[..6], StringComparer.OrdinalIgnoreCase)
            )
            {
                yield return (parser.RawRow, fields);
            }
        }
    }

    // A spreadsheet's error in place of a timestamp starts with # too.
    private static bool IsComment(string[] fields) =>
        fields[0].StartsWith('#')
        && !(fields.Length >= 6 && (fields[0] is "#N/A" or [.., '!' or '?'] || fields[0].All(c => c == '#')));

    private static IEnumerable<(int Line, string[]? Fields)> DiskSimRows(TextReader text)
    {
        for (int line = 1; text.ReadLine() is { } row; line++)
        {
            if (row.Split((char[]?)null, StringSplitOptions.RemoveEmptyEntries) is [not ['#', ..], ..] fields)
            {
                yield return (line, fields);
            }
        }
    }

    private static string Quote(string text) => text.Length > 40 ? $"'{text[..40]}...'" : $"'{text}'";

    private static long Whole(string text, string what, long least, long most) =>
        long.TryParse(text, NumberStyles.Integer, CultureInfo.InvariantCulture, out long number)
        && number >= least
        && number <= most
            ? number
            : throw new ProblemException(
                $"{what} is {Quote(text)}, and must be a whole number in plain digits{(most < MostOffset / SectorBytes ? $", from {least} to {most}" : "")}"
            );

    private TraceRecord ParseMsr(string[] fields)
    {
        if (fields.Length < 6 || fields.Skip(MsrColumns.Length).Any(field => field.Length > 0))
        {
            throw new ProblemException(
                $"a row of an MSR Cambridge trace is {string.Join(',', MsrColumns)}; this has {fields.Length} field(s)"
            );
        }

        return new TraceRecord(
            Whole(fields[0], "the timestamp", 0, long.MaxValue),
            DiskOf(fields[1], Whole(fields[2], "the disk number", 0, long.MaxValue)),
            new Access(
                Whole(fields[4], "the offset", 0, MostOffset),
                (int)Whole(fields[5], "the size", 1, ScenarioLimits.RequestBytes),
                fields[3].ToUpperInvariant() switch
                {
                    "READ" => false,
                    "WRITE" => true,
                    _ => throw new ProblemException($"the type is {Quote(fields[3])}, and must be Read or Write"),
                }
            )
        );
    }

    private TraceRecord ParseDiskSim(string[] fields) =>
        fields.Length == 5
            ? new TraceRecord(
                Whole(fields[0], "the arrival in ns", 0, long.MaxValue),
                DiskOf("", Whole(fields[1], "the device", 0, long.MaxValue)),
                new Access(
                    Whole(fields[2], "the first sector", 0, MostOffset / SectorBytes) * SectorBytes,
                    (int)Whole(fields[3], "the number of sectors", 1, ScenarioLimits.RequestBytes / SectorBytes)
                        * SectorBytes,
                    IsWrite: Whole(fields[4], "the type (1 read, 0 write)", 0, 1) == 0
                )
            )
            : throw new ProblemException(
                $"a line of a DiskSim trace is arrival in ns, device, first sector, sectors and type, with spaces between; this has {fields.Length} field(s){(fields[0].Contains(',') ? "; for an MSR Cambridge trace give 'format: msr'" : "")}"
            );

    private int DiskOf(string host, long number)
    {
        _disks.TryAdd((host, number), _disks.Count);
        return _disks[(host, number)];
    }
}
