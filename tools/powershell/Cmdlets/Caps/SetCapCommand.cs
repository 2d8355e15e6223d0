namespace IOFlow.PowerShell;

[Cmdlet(VerbsCommon.Set, "IOFlowCap", SupportsShouldProcess = true, DefaultParameterSetName = nameof(Duration))]
[OutputType(typeof(Cap))]
public sealed class SetCapCommand : CeilingCmdlet
{
    [Parameter(ParameterSetName = nameof(Duration), HelpMessage = "For how long it holds. The default is an hour.")]
    [Duration]
    public TimeSpan Duration { get; set; } = TimeSpan.FromHours(1);

    [Parameter(ParameterSetName = nameof(Expires), Mandatory = true, HelpMessage = "When it ends.")]
    public DateTime? Expires { get; set; }

    [Parameter(ParameterSetName = nameof(Permanent), Mandatory = true, HelpMessage = "It holds until it is removed.")]
    public SwitchParameter Permanent { get; set; }

    private protected override void Run()
    {
        JObject cap = [];
        SetCeiling(cap);
        if (cap["max"] is null)
        {
            throw Failure.BadInput("A cap needs -MaximumIops, -MaximumIOBandwidth or -MaximumPercent, above 0.");
        }

        Edit(
            document =>
            {
                cap["match"] = RequireMatch(document);
                if (!Permanent)
                {
                    cap["expires"] ??= End(document.Now.UtcDateTime).ToString("o", CultureInfo.InvariantCulture);
                }

                document.SetCap(cap);
            },
            document =>
                document
                    .Caps.Where(stored => stored.Time("expires") == cap.Time("expires"))
                    .Reverse()
                    .Take(1)
                    .Select(stored => new Cap(stored))
        );
    }

    private DateTime End(DateTime now) =>
        (Expires?.ToUniversalTime() ?? (Duration < DateTime.MaxValue - now ? now + Duration : now)) is var end
        && end > now
            ? end
            : throw Failure.BadInput("The cap must end in the future, and before the year 10000.");
}
