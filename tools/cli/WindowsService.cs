using System.CommandLine;
using System.Runtime.Versioning;
using System.ServiceProcess;
using IOFlow.Protocol;
using IOFlow.Slave;
using Microsoft.Extensions.Logging;

namespace IOFlow.Cli;

/// <summary>The slave or the controller under the Service Control Manager.</summary>
[SupportedOSPlatform("windows")]
internal sealed class WindowsService : ServiceBase
{
    /// <summary>ERROR_EXCEPTION_IN_SERVICE.</summary>
    private const int Faulted = 1064;

    /// <summary>One that is not ready by then counts as running, so a slow WMI cannot make the start time out.</summary>
    private static readonly TimeSpan StartPatience = TimeSpan.FromSeconds(20);

    private readonly TaskCompletionSource _ready = new(TaskCreationOptions.RunContinuationsAsynchronously);
    private readonly TaskCompletionSource _stop = new(TaskCreationOptions.RunContinuationsAsynchronously);
    private readonly EventLogger _log = new();
    private readonly Func<ILogger, Action, Task, Task> _serve;
    private readonly string _noun;
    private Task? _serving;

    private WindowsService(string name, string noun, Func<ILogger, Action, Task, Task> serve)
    {
        (_noun, _serve) = (noun, serve);
        (ServiceName, CanShutdown, AutoLog) = (name, true, false);
    }

    public static Option<bool> Option { get; } =
        new("--service") { Description = "Run under the Service Control Manager, and log to the Event Log." };

    /// <summary>Blocks until the service has stopped, and returns the exit code of the process.</summary>
    /// <param name="serve">Says when it is ready, and runs until the task that it is given completes.</param>
    public static int Run(string name, string noun, Func<ILogger, Action, Task, Task> serve)
    {
        using WindowsService service = new(name, noun, serve);
        Run(service);
        return service._serving is null
                ? throw new IOFlowException(
                    "--service is for the Service Control Manager; leave it out to run in a console"
                )
            : service.ExitCode == 0 ? Cli.ExitCode.Done
            : Cli.ExitCode.Failed;
    }

    // The service counts as running when this returns, and as failed if it throws.
    protected override void OnStart(string[] args)
    {
        _serving = Task.Run(ServeAsync);
        RequestAdditionalTime(StartPatience * 1.5);
        if (Task.WaitAny([_ready.Task, _serving], StartPatience) == 1)
        {
            throw new IOFlowException($"the {_noun} could not start");
        }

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
            _log.LogInformation(SlaveEvents.Started, "The {Service} has started", _noun);
            await _serve(_log, _ready.SetResult, _stop.Task);
            _log.LogInformation(SlaveEvents.Stopped, "The {Service} has stopped; the stages keep their rules", _noun);
        }
        catch (Exception error)
        {
            bool expected = error is IOFlowException or IOException or UnauthorizedAccessException;
            _log.LogError(
                SlaveEvents.Fatal,
                "The {Service} cannot go on: {Error}",
                _noun,
                expected ? error.Message : $"{error}"
            );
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
