using System.Runtime.Versioning;
using System.ServiceProcess;
using IOFlow.Protocol;
using IOFlow.Slave;
using Microsoft.Extensions.Logging;

namespace IOFlow.Cli;

/// <summary>The slave under the Service Control Manager.</summary>
[SupportedOSPlatform("windows")]
internal sealed class WindowsService : ServiceBase
{
    /// <summary>ERROR_EXCEPTION_IN_SERVICE.</summary>
    private const int Faulted = 1064;

    private readonly TaskCompletionSource _stop = new(TaskCreationOptions.RunContinuationsAsynchronously);
    private readonly EventLogger _log = new();
    private readonly Func<ILogger, Task, Task> _serve;
    private Task? _serving;

    private WindowsService(Func<ILogger, Task, Task> serve)
    {
        _serve = serve;
        (ServiceName, CanShutdown, AutoLog) = ("IOFlowSlave", true, false);
    }

    /// <summary>Blocks until the service has stopped, and returns the exit code of the process.</summary>
    /// <param name="serve">Runs until the task that it is given completes.</param>
    public static int Run(Func<ILogger, Task, Task> serve)
    {
        using WindowsService service = new(serve);
        Run(service);
        return service._serving is null
                ? throw new IOFlowException(
                    "--service is for the Service Control Manager; leave it out to run in a console"
                )
            : service.ExitCode == 0 ? Cli.ExitCode.Done
            : Cli.ExitCode.Failed;
    }

    // The service counts as running when this returns, so a slow WMI cannot make the start time out.
    protected override void OnStart(string[] args)
    {
        _serving = Task.Run(ServeAsync);
        _ = StopAfterFailureAsync(_serving);
    }

    protected override void OnStop()
    {
        _stop.TrySetResult();
        _serving?.Wait();
    }

    protected override void OnShutdown() => OnStop();

    private async Task ServeAsync()
    {
        try
        {
            _log.LogInformation(SlaveEvents.Started, "The slave has started");
            await _serve(_log, _stop.Task);
            _log.LogInformation(SlaveEvents.Stopped, "The slave has stopped; the driver keeps its rules");
        }
        catch (Exception error)
        {
            bool expected = error is IOFlowException or IOException or UnauthorizedAccessException;
            _log.LogError(SlaveEvents.Fatal, "The slave cannot go on: {Error}", expected ? error.Message : $"{error}");
            ExitCode = Faulted;
        }
    }

    private async Task StopAfterFailureAsync(Task serving)
    {
        await serving.ConfigureAwait(ConfigureAwaitOptions.ForceYielding);
        if (!_stop.Task.IsCompleted)
        {
            Stop();
        }
    }
}
