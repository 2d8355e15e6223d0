namespace IOFlow.PowerShell;

[Cmdlet(VerbsCommon.Get, "IOFlowHistory")]
[OutputType(typeof(HistoryEntry))]
public sealed class GetHistoryCommand : ControllerCmdlet
{
    [Parameter(HelpMessage = "At most this many. The default is 20.")]
    [ValidateRange(1, int.MaxValue)]
    public int Newest { get; set; } = 20;

    private protected override void Run()
    {
        long before = 0;
        for (
            int left = Newest;
            left > 0 && Get($"history?limit={left}&before={before}").Items("entries") is { Length: > 0 } page;
            left -= page.Length
        )
        {
            WriteAll(page.Select(entry => new HistoryEntry(entry)));
            before = page.Last().Whole("id");
        }
    }
}
