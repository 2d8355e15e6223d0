using IOFlow.Protocol;

namespace IOFlow.Slave.Setup;

/// <summary>What a Windows machine is set up as. Every machine has the tools.</summary>
[Flags]
public enum MachineRoles
{
    None = 0,
    Host = 1,
    FileServer = 2,
    Controller = 4,

    /// <summary>Those that have the driver and a slave.</summary>
    Stages = Host | FileServer,
}

public static class RoleNames
{
    /// <summary>Takes a list with commas.</summary>
    public static MachineRoles Parse(string text) =>
        text.Split(',', StringSplitOptions.TrimEntries)
            .Select(name =>
                name.ToLowerInvariant() switch
                {
                    "host" => MachineRoles.Host,
                    "file-server" => MachineRoles.FileServer,
                    "controller" => MachineRoles.Controller,
                    "tools" => MachineRoles.None,
                    _ => throw new IOFlowException(
                        $"'{name}' is not a role; the roles are host, file-server, controller and tools"
                    ),
                }
            )
            .Aggregate((all, role) => all | role);
}
