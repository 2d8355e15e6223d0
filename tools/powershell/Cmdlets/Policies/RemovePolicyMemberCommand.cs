namespace IOFlow.PowerShell;

[Cmdlet(VerbsCommon.Remove, "IOFlowPolicyMember", SupportsShouldProcess = true)]
public sealed class RemovePolicyMemberCommand : ChangeCmdlet
{
    [Parameter(Position = 0, Mandatory = true, HelpMessage = "The policy, or its name.")]
    [Alias("Policy")]
    [ArgumentCompleter(typeof(PolicyCompleter))]
    public string Name { get; set; } = "";

    [Parameter(HelpMessage = "Names, wildcards or ranges, just as the policy lists them.")]
    [Alias("InitiatorName")]
    [ArgumentCompleter(typeof(VMCompleter))]
    public string[]? VMName { get; set; }

    [Parameter(ValueFromPipeline = true, HelpMessage = "VMs from Get-VM, or disks from Get-VMHardDiskDrive.")]
    public PSObject[]? InputObject { get; set; }

    private protected override PSObject[]? Incoming => InputObject;

    private protected override void Run()
    {
        if (VMName is null && !HasInput)
        {
            throw Failure.BadInput("Give -VMName, or pipe in VMs.");
        }

        PipedVm[] piped = [.. Input.Select(item => new PipedVm(item))];
        Edit(document =>
        {
            JObject policy = document.PolicyNamed(Name);
            List<JToken> match =
            [
                .. policy.Items("match").SelectMany(one => Split(one, "vms")).SelectMany(one => Split(one, "disks")),
            ];
            List<JToken> removed =
            [
                .. (VMName ?? []).SelectMany(vm => Listing(match, vm, null)),
                .. piped.SelectMany(vm => Listing(match, VmNames.Shown(document, vm), vm.Disk)),
            ];
            if (removed.Count > 0)
            {
                policy.Remove("match");
            }

            if (removed.Count > 0 && match.Except(removed).Any())
            {
                policy["match"] = Matches.Join(Matches.Join(match.Except(removed)), "disks");
            }
        });
    }

    /// <summary>An alternative for each of the key's values.</summary>
    private static IEnumerable<JToken> Split(JToken one, string key) =>
        one.Texts(key)
            .Select(value =>
            {
                JToken single = one.DeepClone();
                single[key] = value;
                return single;
            })
            .DefaultIfEmpty(one);

    private JToken[] Listing(List<JToken> match, string vm, string? disk) =>
        match
            .Where(one => Names.Same(one.Text("vms"), vm) && (disk is null || Names.Same(one.Text("disks"), disk)))
            .ToArray()
            is { Length: > 0 } found
            ? found
            : throw Failure.NotFound(
                $"The policy '{Name}' does not list {(disk is null ? "" : $"the disk '{disk}' of ")}'{vm}'."
            );
}
