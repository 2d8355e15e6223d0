namespace IOFlow.Slave;

/// <summary>Reasons to report before the next full report is due. An urgent one does not wait for the spacing.</summary>
internal sealed class Nudges(TimeProvider time)
{
    private readonly object _lock = new();
    private (TaskCompletionSource Signal, bool UrgentOnly)? _waiter;
    private bool _any;
    private bool _urgent;

    public void Raise(bool urgent = true)
    {
        lock (_lock)
        {
            (_any, _urgent) = (true, _urgent || urgent);
            if (_waiter is var (signal, urgentOnly) && IsRaised(urgentOnly))
            {
                signal.TrySetResult();
            }
        }
    }

    /// <summary>Returns whether there was any.</summary>
    public bool Take()
    {
        lock (_lock)
        {
            (bool any, _any, _urgent) = (_any, false, false);
            return any;
        }
    }

    /// <summary>Until there is one, or the time is up. It takes one caller at a time, and a timeout costs no exception.</summary>
    public async Task WaitAsync(bool urgentOnly, TimeSpan patience, CancellationToken cancellation)
    {
        TaskCompletionSource signal = new(TaskCreationOptions.RunContinuationsAsynchronously);
        lock (_lock)
        {
            if (patience <= TimeSpan.Zero || IsRaised(urgentOnly))
            {
                return;
            }

            _waiter = (signal, urgentOnly);
        }

        using ITimer timer = time.CreateTimer(_ => signal.TrySetResult(), null, patience, Timeout.InfiniteTimeSpan);
        await signal.Task.WaitAsync(cancellation).ConfigureAwait(ConfigureAwaitOptions.SuppressThrowing);
    }

    private bool IsRaised(bool urgentOnly) => urgentOnly ? _urgent : _any;
}
