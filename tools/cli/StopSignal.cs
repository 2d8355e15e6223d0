using System.Runtime.InteropServices;

namespace IOFlow.Cli;

/// <summary>Turns Ctrl-C, SIGTERM and a closed terminal into a request to stop in order.</summary>
internal sealed class StopSignal : IDisposable
{
    private readonly TaskCompletionSource _received = new(TaskCreationOptions.RunContinuationsAsynchronously);
    private readonly List<PosixSignalRegistration> _registrations;

    public StopSignal() =>
        _registrations = [
            .. new[] { PosixSignal.SIGINT, PosixSignal.SIGTERM, PosixSignal.SIGHUP }.Select(signal =>
                PosixSignalRegistration.Create(
                    signal,
                    context =>
                    {
                        context.Cancel = true;
                        _received.TrySetResult();
                    }
                )
            ),
        ];

    public Task Received => _received.Task;

    public void Dispose() => _registrations.ForEach(registration => registration.Dispose());
}
