using IOFlow.Protocol.Control;
using IOFlow.Protocol.Wire;
using IOFlow.Slave.Scanning;
using IOFlow.Slave.Windows;
using Microsoft.Extensions.Logging;

namespace IOFlow.Slave.Minifilter;

/// <summary>One role of ioflow.sys, which may be given other roles each time that it is loaded.</summary>
internal sealed class MinifilterStage(
    Role role,
    StageConnector connect,
    string port,
    string host,
    MachineWatcher machine,
    AccountNames names,
    TimeProvider time,
    ILogger log
) : DriverStage(role, connect, machine, names, time, log)
{
    private int _placesLeftOut;

    public override IScanChannel OpenScanChannel() => new FilterPort(port, Role, PortPurpose.Scans);

    public override string VolumeOf(Device device) =>
        Role == Role.Server ? Directories.VolumeOf(Survey, device.Location) : "";

    public override StageDirectory ComposeDirectory(Peers peers)
    {
        StageDirectory directory = Directories.Compose(Role, host, Survey, peers, out int leftOut);
        if (leftOut > _placesLeftOut)
        {
            Log.LogWarning(
                SlaveEvents.TooManyPlaces,
                "{Count} shares or volumes are left out of the {Stage} stage: they are past its limits, or second names for one folder",
                leftOut,
                Name
            );
        }

        _placesLeftOut = leftOut;
        return directory;
    }

    // What concerns the whole driver is said by one role for all.
    protected override void Explain(IOException error)
    {
        switch (error.HResult)
        {
            case DriverErrors.NotLoaded when Role == Role.Client:
                Log.LogWarning(
                    SlaveEvents.DriverMissing,
                    "The driver is not loaded, so no IO is governed; waiting for it. Load it with 'fltmc load ioflow'"
                );
                break;
            case DriverErrors.VersionMismatch when Role == Role.Client:
                Log.LogWarning(
                    SlaveEvents.CannotConnect,
                    "The driver is of another version than this slave; install both from one package"
                );
                break;
            case not (DriverErrors.RoleOff or DriverErrors.NotLoaded or DriverErrors.VersionMismatch):
                base.Explain(error);
                break;
        }
    }
}
