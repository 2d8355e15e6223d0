namespace IOFlow.PowerShell;

[Cmdlet(VerbsCommon.Get, "IOFlowUsage")]
[OutputType(typeof(Usage))]
public sealed class GetUsageCommand : InitiatorCmdlet
{
    [Parameter(
        HelpMessage = "The start, rounded down to an hour of UTC. The default is the start of this month in UTC."
    )]
    public DateTime? From { get; set; }

    [Parameter(HelpMessage = "The end, likewise; it is not part of the period. The default is the end of this hour.")]
    public DateTime? To { get; set; }

    private protected override void Run()
    {
        DateTimeOffset now = DateTimeOffset.UtcNow;
        DateTimeOffset from = Hour(
            From?.ToUniversalTime() ?? new DateTimeOffset(now.Year, now.Month, 1, 0, 0, 0, TimeSpan.Zero)
        );
        DateTimeOffset to = Hour(To?.ToUniversalTime() ?? now.AddHours(1));
        Func<string, string, string, bool> passes = Filter();
        JToken reply = Get(
            FormattableString.Invariant(
                $"usage?fromUnixSeconds={from.ToUnixTimeSeconds()}&toUnixSeconds={to.ToUnixTimeSeconds()}"
            )
        );
        foreach (JToken gap in reply.Items("gaps"))
        {
            string At(string key) =>
                DateTimeOffset.FromUnixTimeMilliseconds(gap.Whole(key)).ToString("u", CultureInfo.InvariantCulture);
            string stage = gap.Text("stage") is { Length: > 0 } name ? $" at {name}" : "";
            WriteWarning(
                $"Usage{stage} may be missing from {At("fromUnixMs")} to {At("toUnixMs")}: {gap.Text("cause")}"
            );
        }

        WriteAll(
            reply
                .Items("usage")
                .Select(usage => new Usage(usage, from.LocalDateTime, to.LocalDateTime))
                .Where(usage => passes(usage.InitiatorName, usage.PolicyName, usage.FilePath))
                .OrderByDescending(usage => usage.NormalizedIOs)
        );
    }

    private static DateTimeOffset Hour(DateTimeOffset time) => time.AddTicks(-(time.UtcTicks % TimeSpan.TicksPerHour));
}
