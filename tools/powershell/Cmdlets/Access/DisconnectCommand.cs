namespace IOFlow.PowerShell;

[Cmdlet(VerbsCommunications.Disconnect, "IOFlow")]
public sealed class DisconnectCommand : ControllerCmdlet
{
    private protected override void Run() => Session.Client = null;
}
