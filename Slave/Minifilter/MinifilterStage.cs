using IOFlow.Policies.Language;
using IOFlow.Protocol.Control;
using IOFlow.Protocol.Wire;
using IOFlow.Slave.Scanning;
using IOFlow.Slave.Windows;
using Microsoft.Extensions.Logging;

namespace IOFlow.Slave.Minifilter;

/// <summary>One role of ioflow.sys. The driver may be loaded, unloaded or given other roles at any time.</summary>
internal sealed class MinifilterStage(
    Role role,
    StageConnector connect,
    string port,
    string host,
    MachineWatcher machine,
    AccountNames names,
    TimeProvider time,
    ILogger log
) : IStage
{
    private static readonly TimeSpan RetryPeriod = TimeSpan.FromSeconds(1);
    private static readonly TimeSpan RoleOffRetryPeriod = TimeSpan.FromSeconds(5);

    private readonly TaskCompletionSource _foundMissing = new(TaskCreationOptions.RunContinuationsAsynchronously);
    private int _placesLeftOut;

    public string Name { get; } = role.ToString().ToLowerInvariant();

    /// <summary>Completes when an attempt to connect first fails.</summary>
    public Task FoundMissing => _foundMissing.Task;

    public bool WasTakenOver => true;

    public bool IsInDriver => true;

    public Inventory Inventory => machine.Survey.Inventory;

    public Task NextChange => machine.NextChange;

    public async Task<IStageConnection> ConnectAsync(Action<StageReply> onEvent, CancellationToken cancellation)
    {
        for (
            int last = 0;
            ;
            await Task.Delay(last == FilterPort.RoleOff ? RoleOffRetryPeriod : RetryPeriod, time, cancellation)
        )
        {
            try
            {
                IStageConnection connection = connect(role, onEvent);
                log.LogInformation(SlaveEvents.StageConnected, "Connected to the driver's {Stage} stage", Name);
                return connection;
            }
            catch (IOException error) when (error.HResult == FilterPort.AccessDenied)
            {
                throw new UnauthorizedAccessException(
                    "the driver admits only administrators; run the slave elevated, or as a service",
                    error
                );
            }
            catch (IOException error)
            {
                if (error.HResult != last)
                {
                    Explain(error);
                }

                last = error.HResult;
                _foundMissing.TrySetResult();
            }
        }
    }

    public IScanChannel OpenScanChannel() => new FilterPort(port, role, PortPurpose.Scans);

    public Task StopAsync() => Task.CompletedTask;

    public string VolumeOf(Device device) =>
        role == Role.Server ? Directories.VolumeOf(machine.Survey, device.Location) : "";

    public StageDirectory ComposeDirectory(Peers peers)
    {
        StageDirectory directory = Directories.Compose(role, host, machine.Survey, peers, out int leftOut);
        if (leftOut > _placesLeftOut)
        {
            log.LogWarning(
                SlaveEvents.TooManyPlaces,
                "{Count} shares or volumes are left out of the {Stage} stage: they are past its limits, or second names for one folder",
                leftOut,
                Name
            );
        }

        _placesLeftOut = leftOut;
        return directory;
    }

    /// <summary>A VM's name goes in the inventory, so for a VM this waits until it has been looked for.</summary>
    public async Task<string> NameAsync(string identity)
    {
        if (!Identity.IsVmSid(identity))
        {
            return await names.NameAsync(identity);
        }

        await machine.FindVmAsync(identity);
        return identity;
    }

    // What concerns the whole driver is said by one role for all.
    private void Explain(IOException error)
    {
        switch (error.HResult)
        {
            case FilterPort.Busy:
                log.LogWarning(
                    SlaveEvents.CannotConnect,
                    "Another slave has the {Stage} stage; waiting for it to end",
                    Name
                );
                break;
            case FilterPort.NotLoaded when role == Role.Client:
                log.LogWarning(
                    SlaveEvents.DriverMissing,
                    "The driver is not loaded, so no IO is governed; waiting for it. Load it with 'fltmc load ioflow'"
                );
                break;
            case FilterPort.VersionMismatch when role == Role.Client:
                log.LogWarning(
                    SlaveEvents.CannotConnect,
                    "The driver is of another version than this slave; install both from one package"
                );
                break;
            case not (FilterPort.RoleOff or FilterPort.NotLoaded or FilterPort.VersionMismatch):
                log.LogWarning(
                    SlaveEvents.CannotConnect,
                    "Cannot connect to the {Stage} stage, and will try again: {Error}",
                    Name,
                    error.Message
                );
                break;
        }
    }
}
