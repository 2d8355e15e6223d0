namespace IOFlow.PowerShell;

[Cmdlet(VerbsCommon.Get, "IOFlowAlert")]
[OutputType(typeof(Alert))]
public sealed class GetAlertCommand : ControllerCmdlet
{
    [Parameter(HelpMessage = "Only the alerts that have been raised and not cleared.")]
    public SwitchParameter Active { get; set; }

    [Parameter(HelpMessage = "Only alerts of these kinds.")]
    [SupportsWildcards]
    public string[]? Kind { get; set; }

    [Parameter(HelpMessage = "At most this many. The default is all that are kept.")]
    [ValidateRange(1, int.MaxValue)]
    public int Newest { get; set; } = int.MaxValue;

    private protected override void Run() =>
        WriteAll(
            Get($"alerts?limit={(Kind is null ? Newest : 0)}{(Active ? "&active=true" : "")}")
                .Items("alerts")
                .Select(alert => new Alert(alert))
                .Where(alert => Names.Pass(Kind, alert.Kind))
                .Take(Newest)
        );
}
