namespace IOFlow.PowerShell;

[Cmdlet(VerbsCommon.Get, "IOFlowPolicyStore")]
[OutputType(typeof(PolicyStore))]
public sealed class GetPolicyStoreCommand : ControllerCmdlet
{
    private protected override void Run() => WriteObject(new PolicyStore(ReadDocument()));
}
