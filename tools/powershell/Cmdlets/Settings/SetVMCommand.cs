namespace IOFlow.PowerShell;

[Cmdlet(VerbsCommon.Set, "IOFlowVM", SupportsShouldProcess = true)]
public sealed class SetVMCommand : ChangeCmdlet
{
    [Parameter(Position = 0, HelpMessage = "The name that policies use. For a piped VM the default is its own.")]
    [ArgumentCompleter(typeof(VMCompleter))]
    public string? Name { get; set; }

    [Parameter(HelpMessage = "Its id in Hyper-V.")]
    [Alias("Id")]
    public Guid? VMId { get; set; }

    [Parameter(HelpMessage = "On Linux, its uid.")]
    public uint? Uid { get; set; }

    [Parameter(ValueFromPipeline = true, HelpMessage = "VMs from Get-VM.")]
    public PSObject[]? InputObject { get; set; }

    private protected override PSObject[]? Incoming => InputObject;

    private protected override void Run()
    {
        RequireTarget(Name);
        PipedVm[] piped = [.. Input.Select(item => new PipedVm(item))];
        (string Name, Guid? Id)[] vms = HasInput
            ? [.. piped.Select(vm => (Name ?? vm.Name, VMId ?? vm.Id))]
            : [(Name!, VMId)];
        foreach (IGrouping<string, (string Name, Guid? Id)> named in vms.GroupBy(vm => vm.Name, Names.Comparer))
        {
            if (named.Select(vm => vm.Id).Distinct().Count() > 1)
            {
                throw Failure.BadInput(
                    $"Several VMs would be '{named.Key}'; pipe in one at a time, each with a -Name."
                );
            }

            if (named.First().Id is null && Uid is null)
            {
                throw Failure.BadInput($"'{named.Key}' needs -VMId or -Uid.");
            }
        }

        Edit(document =>
        {
            foreach ((string name, Guid? id) in vms)
            {
                document.Vms.Entry(name).Put("id", id?.ToString());
                document.Vms.Entry(name).Put("uid", (long?)Uid);
            }
        });
    }
}
