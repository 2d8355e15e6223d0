using System.Net;
using System.Security;

namespace IOFlow.PowerShell;

[Cmdlet(VerbsCommunications.Connect, "IOFlow")]
[OutputType(typeof(Connection))]
public sealed class ConnectCommand : ControllerCmdlet
{
    [Parameter(
        Position = 0,
        HelpMessage = "HOST[:PORT] or a URL; of several, the active one is used. The default is IOFLOW_CONTROLLER."
    )]
    [Alias("ComputerName")]
    public string[]? Controller { get; set; }

    [Parameter(
        HelpMessage = "The SHA-256 of its certificate. The default is IOFLOW_FINGERPRINT, or else this machine must trust it."
    )]
    public string[]? Fingerprint { get; set; }

    [Parameter(HelpMessage = "A string, a SecureString or a credential's password. The default is IOFLOW_TOKEN.")]
    public PSObject? Token { get; set; }

    [Parameter(HelpMessage = "The state folder of a controller on this machine, which has its address and a token.")]
    public string? StateFolder { get; set; }

    private protected override void Run()
    {
        string? token = Token?.BaseObject switch
        {
            null => null,
            SecureString secret => new NetworkCredential("", secret).Password,
            PSCredential credential => new NetworkCredential("", credential.Password).Password,
            IssuedToken issued => issued.Secret,
            object text => $"{text}",
        };
        ControllerClient? client = new(
            ControllerAccess.Find(Controller, Fingerprint, token, StateFolder is null ? null : FullPath(StateFolder))
        );
        try
        {
            JToken greeting = client.Get("greeting", Stop);
            (Session.Client, client) = (client, null);
            WriteObject(new Connection(Client.Active, greeting));
        }
        finally
        {
            client?.Dispose();
        }
    }
}
