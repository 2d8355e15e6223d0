namespace IOFlow.PowerShell;

[Cmdlet(VerbsSecurity.Revoke, "IOFlowToken", SupportsShouldProcess = true)]
public sealed class RevokeTokenCommand : ControllerCmdlet
{
    [Parameter(Position = 0, HelpMessage = "Tokens' names. A host's is host/NAME.")]
    [SupportsWildcards]
    public string[]? Name { get; set; }

    [Parameter(ValueFromPipeline = true, HelpMessage = "Tokens from Get-IOFlowToken.")]
    public PSObject[]? InputObject { get; set; }

    private protected override PSObject[]? Incoming => InputObject;

    private protected override void Run()
    {
        RequireTarget(Name);
        IEnumerable<string> tokens = Get("tokens").Items("tokens").Select(token => token.Text("name"));
        foreach (string name in Targets.Among("token", tokens, name => name, Name, Input.Select(Piped.NameOf<Token>)))
        {
            if (ShouldProcess(name, "Revoke the token"))
            {
                Post("tokens/revoke", new() { ["name"] = name });
            }
        }
    }
}
