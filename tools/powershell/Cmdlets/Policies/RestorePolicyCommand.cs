namespace IOFlow.PowerShell;

[Cmdlet(VerbsData.Restore, "IOFlowPolicy", SupportsShouldProcess = true)]
public sealed class RestorePolicyCommand : ChangeCmdlet
{
    [Parameter(Position = 0, HelpMessage = "As Get-IOFlowHistory shows it. The default is the one before this one.")]
    public uint? Generation { get; set; }

    // The generation is named, so that what is restored is what was confirmed.
    private protected override void Run() =>
        Submit(
            HttpMethod.Post,
            "policies/rollback",
            new() { ["generation"] = Generation ?? Math.Max(0, Get("status").Whole("generation") - 1) },
            new PolicyText("", 0)
        );
}
