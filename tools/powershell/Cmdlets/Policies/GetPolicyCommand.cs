namespace IOFlow.PowerShell;

[Cmdlet(VerbsCommon.Get, "IOFlowPolicy")]
[OutputType(typeof(Policy))]
public sealed class GetPolicyCommand : ControllerCmdlet
{
    [Parameter(Position = 0, HelpMessage = "Policies' names.")]
    [ArgumentCompleter(typeof(PolicyCompleter))]
    [SupportsWildcards]
    public string[]? Name { get; set; }

    [Parameter(HelpMessage = "Only the policies with these ids.")]
    public Guid[]? PolicyId { get; set; }

    [Parameter(HelpMessage = "Only the children of this pool.")]
    [ArgumentCompleter(typeof(PolicyCompleter))]
    public string? ParentPolicy { get; set; }

    [Parameter(HelpMessage = "Only the policies that can claim some IO of the VMs with exactly these names.")]
    [Alias("InitiatorName")]
    [ArgumentCompleter(typeof(VMCompleter))]
    public string[]? VMName { get; set; }

    [Parameter(ValueFromPipeline = true, HelpMessage = "As -VMName, for VMs; for flows, their own policies.")]
    public PSObject[]? InputObject { get; set; }

    private protected override PSObject[]? Incoming => InputObject;

    private protected override void Run()
    {
        Document document = ReadDocument();
        Policy[] all = [.. document.Policies.Select(policy => new Policy(policy))];
        string[]? ids = PolicyId?.Select(id => $"{id}").ToArray();
        string? parent = ParentPolicy is null ? null : document.PolicyNamed(ParentPolicy).Text("name");
        HashSet<string>? claiming = HasInput || VMName is not null ? new(Claiming(document), Names.Comparer) : null;
        WriteAll(
            Find("policy", all, policy => policy.Name, Name)
                .Intersect(Find("policy with the id", all, policy => $"{policy.PolicyId}", ids))
                .Where(policy => parent is null || Names.Same(policy.ParentPolicy, parent))
                .Where(policy => claiming?.Contains(policy.Name) ?? true)
        );
    }

    private List<string> Claiming(Document document)
    {
        List<string> policies = [.. Input.Where(Piped.Is<Flow>).Select(flow => flow.Text("PolicyName") ?? "")];
        IEnumerable<string> vms = Input
            .Where(item => !item.Is<Flow>())
            .Select(item => VmNames.Shown(document, new PipedVm(item)));
        foreach (string vm in vms.Concat(VMName ?? []).Distinct(Names.Comparer))
        {
            try
            {
                JToken reply = Get($"explanation?vm={Uri.EscapeDataString(vm)}");
                policies.AddRange(reply.Items("policies").Select(policy => policy.Text("name")));
            }
            catch (Failure failure) when (failure.Category == ErrorCategory.ObjectNotFound)
            {
                WriteError(failure.ToRecord());
            }
        }

        return policies;
    }
}
