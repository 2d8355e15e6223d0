using IOFlow.Protocol.Control;
using IOFlow.Protocol.Wire;
using IOFlow.Slave.Scanning;
using IOFlow.Slave.Windows;
using Microsoft.Extensions.Logging;

namespace IOFlow.Slave.Ndis;

/// <summary>The stage in ioflownet.sys. Its devices are the machine's adapters and Hyper-V switches.</summary>
internal sealed class NetworkStage(
    StageConnector connect,
    MachineWatcher machine,
    AccountNames names,
    TimeProvider time,
    ILogger log
) : DriverStage(Role.Network, connect, machine, names, time, log)
{
    public override IScanChannel OpenScanChannel() => throw new IOException("packets are not scanned");

    public override string VolumeOf(Device device) => "";

    public override StageDirectory? ComposeDirectory(Peers peers) => null;

    // The driver is optional, and `apply` warns of a policy that needs it.
    protected override void Explain(IOException error)
    {
        if (error.HResult != DriverErrors.NotLoaded)
        {
            base.Explain(error);
        }
    }
}
