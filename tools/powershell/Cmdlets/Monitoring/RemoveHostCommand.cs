namespace IOFlow.PowerShell;

[Cmdlet(VerbsCommon.Remove, "IOFlowHost", SupportsShouldProcess = true)]
public sealed class RemoveHostCommand : ControllerCmdlet
{
    [Parameter(Position = 0, HelpMessage = "The names of hosts that are out of contact.")]
    [ArgumentCompleter(typeof(HostCompleter))]
    [SupportsWildcards]
    public string[]? Name { get; set; }

    [Parameter(ValueFromPipeline = true, HelpMessage = "Hosts from Get-IOFlowHost.")]
    public PSObject[]? InputObject { get; set; }

    private protected override PSObject[]? Incoming => InputObject;

    private protected override void Run()
    {
        RequireTarget(Name);
        IEnumerable<string> hosts = Get("status")
            .Items("stages")
            .Select(stage => stage.Text("host"))
            .Distinct(Names.Comparer);
        foreach (
            string name in Targets.Among("host", hosts, name => name, Name, Input.Select(Piped.NameOf<HostStatus>))
        )
        {
            try
            {
                if (ShouldProcess(name, "Stop waiting for the host"))
                {
                    Post("hosts/forget", new() { ["host"] = name });
                }
            }
            catch (Failure failure) when (failure.Category == ErrorCategory.ObjectNotFound)
            {
                WriteError(failure.ToRecord());
            }
        }
    }
}
