using System.Globalization;
using System.Text;
using System.Text.RegularExpressions;
using CsvHelper;

namespace IOFlow.Cli;

/// <summary>A bill for spreadsheets: a row for each line, and one for each gap.</summary>
internal static partial class BillCsv
{
    private static readonly string[] Headings =
    [
        "from",
        "to",
        "policy",
        "policyId",
        "vm",
        "user",
        "disk",
        "requests",
        "normalizedIos",
        "bytes",
        "deviceSeconds",
        "gigabyteHours",
        "gears",
        "capacityCharge",
        "performanceCharge",
        "charge",
        "currency",
        "gap",
    ];

    /// <summary>With a byte order mark, without which Excel does not read UTF-8.</summary>
    public static void Write(Bill bill, Stream output)
    {
        using CsvWriter csv = new(
            new StreamWriter(output, new UTF8Encoding(encoderShouldEmitUTF8Identifier: true)),
            CultureInfo.InvariantCulture
        );
        IEnumerable<object?[]> rows =
        [
            Headings,
            .. bill.Lines.Select(line =>
                (object?[])
                    [
                        bill.From,
                        bill.To,
                        AsText(line.Policy),
                        line.PolicyId,
                        AsText(line.Vm),
                        AsText(line.User),
                        AsText(line.Disk),
                        line.Requests,
                        line.NormalizedIos,
                        line.Bytes,
                        line.DeviceSeconds,
                        line.GigabyteHours,
                        BillCommand.GearsOf(line),
                        line.CapacityCharge,
                        line.PerformanceCharge,
                        line.Charge,
                        AsText(bill.Currency),
                        "",
                    ]
            ),
            .. bill.Gaps.Select(gap =>
                (object?[])[gap.From, gap.To, .. new object?[Headings.Length - 3], BillCommand.Describe(gap)]
            ),
        ];
        foreach (object?[] row in rows)
        {
            Array.ForEach(row, cell => csv.WriteField(Convert.ToString(cell, CultureInfo.InvariantCulture)));
            csv.NextRecord();
        }
    }

    // Excel makes a formula, a number, a date or a truth value of whatever looks like one, quoted or not. Where its
    // separator is a semicolon, it also starts a new cell at each.
    private static string AsText(string name) =>
        CellStart().Replace(name.Length == 0 || !Converted().IsMatch(name) ? name : $"'{name}", "$0'");

    [GeneratedRegex(
        @"^(\P{L}|(true|false)\s*$|(jan|feb|m[aä]r|apr|ma[yi]|jun|jul|aug|sep|o[ck]t|nov|de[cz])\p{L}{0,6}[-/ .,]*\d[-/ .,\d]*$)",
        RegexOptions.IgnoreCase
    )]
    private static partial Regex Converted();

    [GeneratedRegex(@"[;\t\r\n](?=[\s""]*[-+=@])")]
    private static partial Regex CellStart();
}
