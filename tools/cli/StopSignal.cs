using System.Diagnostics;
using System.Runtime.InteropServices;

namespace IOFlow.Cli;

/// <summary>Turns Ctrl-C, SIGTERM and a closed terminal into a request to stop in order.</summary>
internal sealed class StopSignal : IDisposable
{
    private readonly TaskCompletionSource _received = new(TaskCreationOptions.RunContinuationsAsynchronously);
    private readonly Stopwatch _sinceFirst = new();
    private readonly List<PosixSignalRegistration> _registrations;

    public StopSignal() =>
        _registrations = [
            .. new[] { PosixSignal.SIGINT, PosixSignal.SIGTERM, PosixSignal.SIGHUP, PosixSignal.SIGQUIT }.Select(
                signal =>
                    PosixSignalRegistration.Create(
                        signal,
                        context =>
                        {
                            // A wrapper such as sudo passes on a signal that came here too; only a later one means "now".
                            _sinceFirst.Start();
                            context.Cancel = _sinceFirst.Elapsed < TimeSpan.FromSeconds(2);
                            _received.TrySetResult();
                        }
                    )
            ),
        ];

    public Task Received => _received.Task;

    public void Dispose() => _registrations.ForEach(registration => registration.Dispose());
}
