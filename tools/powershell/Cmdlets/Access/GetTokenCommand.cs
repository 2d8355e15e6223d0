namespace IOFlow.PowerShell;

[Cmdlet(VerbsCommon.Get, "IOFlowToken")]
[OutputType(typeof(Token))]
public sealed class GetTokenCommand : ControllerCmdlet
{
    [Parameter(Position = 0, HelpMessage = "Tokens' names. A host's is host/NAME.")]
    [SupportsWildcards]
    public string[]? Name { get; set; }

    private protected override void Run() =>
        WriteAll(
            Find("token", Get("tokens").Items("tokens").Select(token => new Token(token)), token => token.Name, Name)
        );
}
