namespace IOFlow.PowerShell;

[Cmdlet(VerbsCommon.New, "IOFlowToken", SupportsShouldProcess = true)]
[OutputType(typeof(IssuedToken))]
public sealed class NewTokenCommand : ControllerCmdlet
{
    [Parameter(Position = 0, HelpMessage = "Whose it is, for the history. A join token needs no name.")]
    public string? Name { get; set; }

    [Parameter(HelpMessage = "What it may do. The default is Join, which admits hosts.")]
    public TokenRole Role { get; set; }

    [Parameter(
        HelpMessage = "For how long it is valid. The default is an hour for a join token, and no end for others."
    )]
    [Duration]
    public TimeSpan? Duration { get; set; }

    [Parameter(HelpMessage = "For a join token: the one host that it admits, even if that has joined before.")]
    [ArgumentCompleter(typeof(HostCompleter))]
    public string? HostName { get; set; }

    private protected override void Run()
    {
        if (Duration?.TotalSeconds is < 1 or > uint.MaxValue)
        {
            throw Failure.BadInput("-Duration must be from a second to 136 years.");
        }

        JObject request = [];
        request.Put("name", Name);
        request.Put("role", Choices.Write(Role));
        request.Put("lifetimeSeconds", (long?)Duration?.TotalSeconds);
        request.Put("host", HostName);
        if (ShouldProcess(Name ?? Client.Active.Host, $"Make a token with the role {Role}"))
        {
            WriteObject(new IssuedToken(Post("tokens", request)));
        }
    }
}
