using IOFlow.Policies.Language;
using IOFlow.Protocol.Control;
using IOFlow.Protocol.Wire;
using IOFlow.Slave.Scanning;
using Microsoft.Extensions.Logging;

namespace IOFlow.Slave.Windows;

/// <summary>A stage in a Windows driver, which may be loaded or unloaded at any time.</summary>
internal abstract class DriverStage(
    Role role,
    StageConnector connect,
    MachineWatcher machine,
    AccountNames names,
    TimeProvider time,
    ILogger log
) : IStage
{
    private static readonly TimeSpan RetryPeriod = TimeSpan.FromSeconds(1);
    private static readonly TimeSpan RoleOffRetryPeriod = TimeSpan.FromSeconds(5);

    private readonly TaskCompletionSource _foundMissing = new(TaskCreationOptions.RunContinuationsAsynchronously);

    public string Name { get; } = role.ToString().ToLowerInvariant();

    /// <summary>Completes when an attempt to connect first fails.</summary>
    public Task FoundMissing => _foundMissing.Task;

    public bool WasTakenOver => true;

    public bool IsInDriver => true;

    public bool IsAbsent { get; private set; }

    public Inventory Inventory => Survey.Inventory;

    public Task NextChange => machine.NextChange;

    protected Role Role => role;

    protected Survey Survey => machine.Survey;

    protected ILogger Log => log;

    public async Task<IStageConnection> ConnectAsync(Action<StageReply> onEvent, CancellationToken cancellation)
    {
        for (
            int last = 0;
            ;
            await Task.Delay(last == DriverErrors.RoleOff ? RoleOffRetryPeriod : RetryPeriod, time, cancellation)
        )
        {
            try
            {
                IStageConnection connection = connect(Role, onEvent);
                IsAbsent = false;
                log.LogInformation(SlaveEvents.StageConnected, "Connected to the driver's {Stage} stage", Name);
                return connection;
            }
            catch (IOException error) when (error.HResult == DriverErrors.AccessDenied)
            {
                throw new UnauthorizedAccessException(
                    "the driver admits only administrators; run the slave elevated, or as a service",
                    error
                );
            }
            catch (IOException error)
            {
                IsAbsent = error.HResult is DriverErrors.NotLoaded or DriverErrors.RoleOff;
                if (error.HResult != last)
                {
                    Explain(error);
                }

                last = error.HResult;
                _foundMissing.TrySetResult();
            }
        }
    }

    public abstract IScanChannel OpenScanChannel();

    public Task StopAsync() => Task.CompletedTask;

    public abstract string VolumeOf(Device device);

    public abstract StageDirectory? ComposeDirectory(Peers peers);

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

    /// <summary>Logs why the stage cannot be reached, each time that the reason changes.</summary>
    protected virtual void Explain(IOException error)
    {
        if (error.HResult == DriverErrors.Busy)
        {
            log.LogWarning(
                SlaveEvents.CannotConnect,
                "Another slave has the {Stage} stage; waiting for it to end",
                Name
            );
        }
        else
        {
            log.LogWarning(
                SlaveEvents.CannotConnect,
                "Cannot connect to the {Stage} stage, and will try again: {Error}",
                Name,
                error.Message
            );
        }
    }
}
