namespace IOFlow.PowerShell;

/// <summary>The filters of the cmdlets that list what VMs do.</summary>
public abstract class InitiatorCmdlet : ControllerCmdlet
{
    [Parameter(Position = 0, HelpMessage = "Only for VMs with these names.")]
    [Alias("VMName")]
    [ArgumentCompleter(typeof(VMCompleter))]
    [SupportsWildcards]
    public string[]? InitiatorName { get; set; }

    [Parameter(HelpMessage = "Only for these policies, or policies with these names.")]
    [Alias("Policy")]
    [ArgumentCompleter(typeof(PolicyCompleter))]
    [SupportsWildcards]
    public string[]? PolicyName { get; set; }

    [Parameter(HelpMessage = "Only for disks with these file names.")]
    [Alias("Disk")]
    [SupportsWildcards]
    public string[]? FilePath { get; set; }

    [Parameter(ValueFromPipeline = true, HelpMessage = "Only for these VMs, disks or policies.")]
    [Alias("VM")]
    public PSObject[]? InputObject { get; set; }

    private protected override PSObject[]? Incoming => InputObject;

    /// <summary>A test of a VM's, a policy's and a disk's name.</summary>
    private protected Func<string, string, string, bool> Filter()
    {
        HashSet<string> policies = new(Input.Where(Piped.Is<Policy>).Select(Piped.NameOf<Policy>), Names.Comparer);
        PipedVm[] piped = [.. Input.Where(item => !item.Is<Policy>()).Select(item => new PipedVm(item))];
        Document? document = piped.Any(vm => vm.Id is not null) ? ReadDocument() : null;
        ILookup<string, string?> disks = piped.ToLookup(
            vm => document is null ? vm.Name : VmNames.Shown(document, vm),
            vm => vm.Disk,
            Names.Comparer
        );
        return (vm, policy, disk) =>
            Names.Pass(InitiatorName, vm)
            && Names.Pass(PolicyName, policy)
            && Names.Pass(FilePath, disk)
            && (!HasInput || policies.Contains(policy) || disks[vm].Any(one => one is null || Names.Same(one, disk)));
    }
}
