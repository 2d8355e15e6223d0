using System.Globalization;
using System.Text.RegularExpressions;
using CsvHelper;
using CsvHelper.Configuration;
using IOFlow.Policies.Language;

namespace IOFlow.Policies.Import;

/// <summary>What Export-Csv writes, with any culture's separator, and what a spreadsheet makes of it.</summary>
internal static partial class CsvExport
{
    private const int HeaderWithin = 64 * 1024;
    private const int MostColumns = 200;

    /// <summary>A syntax error ends the reading. Null if there is no header.</summary>
    public static IEnumerable<ExportRow>? Rows(string text)
    {
        // Property names are plain words, so what stands beside one is the separator. Lines above, such as #TYPE, have none.
        Match heading = KnownHeading().Match(text, 0, Math.Min(text.Length, HeaderWithin));
        if (!heading.Success)
        {
            return null;
        }

        int start = text.AsSpan(0, heading.Index).LastIndexOfAny('\r', '\n') + 1;
        int linesAbove = text[..start].ReplaceLineEndings("\n").AsSpan().Count('\n');
        return Rows(text[start..], heading.Groups["separator"].Value, linesAbove);
    }

    private static IEnumerable<ExportRow> Rows(string text, string separator, int linesAbove)
    {
        int line = linesAbove + 1;
        ProblemException Fault(string message) => new(message, new Position(line, 1));
        using CsvParser csv = new(
            new StringReader(text),
            new CsvConfiguration(CultureInfo.InvariantCulture)
            {
                Delimiter = separator,
                TrimOptions = TrimOptions.Trim,
                IgnoreBlankLines = false,
                BadDataFound = _ => throw Fault("not valid CSV: a quotation mark is misplaced or not closed"),
            }
        );
        string[]? header = null;
        for (; csv.Read(); line = linesAbove + csv.RawRow + 1)
        {
            string[] cells =
                csv.Count <= MostColumns
                    ? csv.Record!
                    : throw Fault($"this row is past the limit of {MostColumns} columns");
            header ??= cells;
            if (
                cells.All(string.IsNullOrWhiteSpace)
                || cells.SequenceEqual(header)
                || cells[0].StartsWith("#TYPE ", StringComparison.Ordinal)
            )
            {
                continue;
            }

            if (cells.Skip(header.Length).Any(cell => cell != "") || header.Skip(cells.Length).Any(ExportRow.Uses))
            {
                throw Fault($"this row has {cells.Length} values, but the header has {header.Length}");
            }

            ExportRow row = new(line);
            foreach ((string heading, string cell) in header.Zip(cells).Where(pair => ExportRow.Uses(pair.First)))
            {
                row.Add(heading, cell);
            }

            yield return row;
        }
    }

    [GeneratedRegex(
        """\b(PolicyId|PolicyType|VMName|VMId|Path)"? *(?<separator>[\t\p{P}\p{S}-["_]]) *"?[a-z]*"? *(\k<separator>|[\r\n])""",
        RegexOptions.IgnoreCase
    )]
    private static partial Regex KnownHeading();
}
