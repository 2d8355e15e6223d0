using System.CommandLine;
using System.Globalization;
using System.Runtime.CompilerServices;
using System.Text.Json;
using IOFlow.Policies.Billing;
using IOFlow.Policies.Language;
using IOFlow.Protocol;
using IOFlow.Protocol.Admin;

namespace IOFlow.Cli;

internal static class BillCommand
{
    private static readonly string[] TimeFormats =
    [
        "yyyy-M",
        "yyyy-M-d",
        "yyyy-M-d'T'H:mmK",
        "yyyy-M-d'T'H:mm:ss.FFFFFFFK",
        "yyyy-M-d H:mmK",
        "yyyy-M-d H:mm:ss.FFFFFFFK",
    ];

    private static readonly Option<DateTimeOffset?> From = TimeOption(
        "--from",
        "The period's start, in UTC unless it has a zone. Default: that of this month."
    );
    private static readonly Option<DateTimeOffset?> To = TimeOption(
        "--to",
        "The period's end, which is not part of it. Default: that of this hour."
    );
    private static readonly Option<string?> Prices = new("--prices")
    {
        Description = "A price list: YAML or JSON. Without one, only usage is shown.",
        HelpName = "FILE",
    };
    private static readonly Option<bool> Csv = new("--csv") { Description = "Print CSV." };

    public static Command Create()
    {
        Command command = new("bill", "Show what each policy, VM and disk has used in a period, and what that costs.")
        {
            From,
            To,
            Prices,
            Output.Json,
            Csv,
            ControllerOptions.All,
        };
        command.Validators.Add(result =>
        {
            if (result.GetResult(Csv) is { Implicit: false } && result.GetResult(Output.Json) is { Implicit: false })
            {
                result.AddError("give --json or --csv, not both");
            }
        });
        command.SetAction(
            (arguments, _) => RuntimeFeature.IsDynamicCodeSupported ? RunAsync(arguments) : ServiceProgram.TakeOver()
        );
        return command;
    }

    public static string GearsOf(BillLine line) =>
        string.Join(", ", line.Gears.Select(gear => $"G{gear.Gear} ({gear.Rate}) {gear.Seconds:0.#} s"));

    public static string Describe(BillGap gap) =>
        $"{(gap.Stage.Length > 0 ? $"stage {gap.Stage}" : "the controller")}: {gap.Cause}";

    private static Option<DateTimeOffset?> TimeOption(string name, string description) =>
        new(name)
        {
            Description = description,
            HelpName = "TIME",
            CustomParser = result =>
                ControllerOptions.Checked<DateTimeOffset?>(result, () => ParseHour(result.Tokens[0].Value)),
        };

    private static DateTimeOffset ParseHour(string text) =>
        !DateTimeOffset.TryParseExact(
            text,
            TimeFormats,
            CultureInfo.InvariantCulture,
            DateTimeStyles.AssumeUniversal | DateTimeStyles.AllowWhiteSpaces,
            out DateTimeOffset time
        )
            ? throw new IOFlowException($"'{text}' is not a time like 2027-01, 2027-01-04 or 2027-01-04T08:00Z")
        : time != StartOfHour(time)
            ? throw new IOFlowException(
                $"usage is kept by the hour, so '{text}' must be a whole hour of UTC, like {Bill.Text(StartOfHour(time))}"
            )
        : time;

    private static DateTimeOffset StartOfHour(DateTimeOffset time) =>
        new(time.UtcTicks - (time.UtcTicks % TimeSpan.TicksPerHour), TimeSpan.Zero);

    private static async Task<int> RunAsync(ParseResult arguments)
    {
        DateTimeOffset now = TimeProvider.System.GetUtcNow();
        DateTimeOffset from = arguments.GetValue(From) ?? new(now.Year, now.Month, 1, 0, 0, 0, TimeSpan.Zero);
        DateTimeOffset to = arguments.GetValue(To) ?? StartOfHour(now).AddHours(1);
        if (from >= to)
        {
            throw new IOFlowException(
                $"the period from {Bill.Text(from)} to {Bill.Text(to)} is empty; its end is not part of it"
            );
        }

        PriceList? prices = null;
        if (arguments.GetValue(Prices) is { } path)
        {
            (prices, IReadOnlyList<Problem> problems) = PriceList.Read(PolicyText.Read(path));
            PolicyText.Report(path, problems);
            if (prices is null)
            {
                return ExitCode.Failed;
            }
        }

        ListUsageRequest request = new()
        {
            FromUnixSeconds = from.ToUnixTimeSeconds(),
            ToUnixSeconds = to.ToUnixTimeSeconds(),
        };
        Bill bill = Bill.Of(
            await ControllerOptions
                .Connect(arguments)
                .ListUsageAsync(request, ControllerOptions.Patience(TimeSpan.FromMinutes(9))),
            prices,
            from,
            to
        );
        if (arguments.GetValue(Output.Json))
        {
            await Console.Out.WriteLineAsync(JsonSerializer.Serialize(bill, BillJson.Default.Bill));
        }
        else if (arguments.GetValue(Csv))
        {
            BillCsv.Write(bill, Console.OpenStandardOutput());
        }
        else
        {
            Print(bill);
        }

        Warnings(bill, prices).ToList().ForEach(warning => Output.Message($"warning: {warning}"));
        return ExitCode.Done;
    }

    private static IEnumerable<string> Warnings(Bill bill, PriceList? prices) =>
        [
            .. bill.Gaps.Select(gap => $"a gap from {gap.From} to {gap.To} at {Describe(gap)}"),
            .. bill
                .Lines.SelectMany(line => line.Unpriced)
                .Distinct()
                .Select(unit => $"nothing is charged for what has no 'per-{unit.ToLowerInvariant()}-month'"),
            .. (prices?.Policies.Keys ?? [])
                .Except(bill.Lines.Select(line => line.Policy), StringComparer.OrdinalIgnoreCase)
                .Select(policy => $"the price list names '{policy}', which has no usage in this period"),
        ];

    private static void Print(Bill bill)
    {
        Output.Result($"From {bill.From} to {bill.To}.");
        Output.Result("");
        int columns = bill.Total is null ? 8 : 11;
        string[] headings =
        [
            "POLICY",
            "VM",
            "DISK",
            ">REQUESTS",
            ">GB MOVED",
            ">DEVICE s",
            ">GB-HOURS",
            "GEARS",
            ">CAPACITY",
            ">PERFORMANCE",
            ">CHARGE",
        ];
        Output.Write(
            Output.Table(
                headings[..columns],
                bill.Lines.Select(line =>
                    new[]
                    {
                        line.Policy,
                        line.Vm.Length > 0 ? line.Vm : line.User,
                        line.Disk,
                        $"{line.Requests}",
                        $"{line.Bytes / (decimal)(1 << 30):0.000}",
                        $"{line.DeviceSeconds:0.0}",
                        $"{line.GigabyteHours:0.0}",
                        GearsOf(line),
                        $"{line.CapacityCharge}",
                        $"{line.PerformanceCharge}",
                        $"{line.Charge}",
                    }[..columns]
                )
            )
        );
        if (bill.Total is { } total)
        {
            Output.Result("");
            Output.Result($"Total: {total} {bill.Currency}".TrimEnd());
        }
    }
}
