using System.Management.Automation.Runspaces;
using System.Runtime.CompilerServices;

namespace IOFlow.PowerShell;

/// <summary>Each runspace's connection. It is in no variable, so that no transcript or dump of variables has the token.</summary>
internal static class Session
{
    private static readonly ConditionalWeakTable<Runspace, ControllerClient> Clients = new();

    /// <summary>Null without Connect-IOFlow; a command then finds a controller for itself.</summary>
    public static ControllerClient? Client
    {
        get => Clients.TryGetValue(Runspace.DefaultRunspace, out ControllerClient? client) ? client : null;
        set
        {
            Client?.Dispose();
            Clients.Remove(Runspace.DefaultRunspace);
            if (value is not null)
            {
                Clients.Add(Runspace.DefaultRunspace, value);
            }
        }
    }
}
