using System.Threading.Channels;

namespace IOFlow.Slave;

/// <summary>Reasons to report before the next full report is due. An urgent one does not wait for the spacing.</summary>
internal sealed class Nudges(TimeProvider time)
{
    private readonly Channel<bool> _any = Channel.CreateBounded<bool>(1);
    private readonly Channel<bool> _urgent = Channel.CreateBounded<bool>(1);

    public void Raise(bool urgent = true)
    {
        _any.Writer.TryWrite(true);
        _ = urgent && _urgent.Writer.TryWrite(true);
    }

    /// <summary>Returns whether there was any.</summary>
    public bool Take() => _urgent.Reader.TryRead(out _) | _any.Reader.TryRead(out _);

    /// <summary>Until there is one, or the time is up.</summary>
    public async Task WaitAsync(bool urgentOnly, TimeSpan patience, CancellationToken cancellation)
    {
        if (patience > TimeSpan.Zero)
        {
            using CancellationTokenSource due = new(patience, time);
            using CancellationTokenRegistration link = cancellation.Register(due.Cancel);
            await ((Task)(urgentOnly ? _urgent : _any).Reader.WaitToReadAsync(due.Token).AsTask()).ConfigureAwait(
                ConfigureAwaitOptions.SuppressThrowing
            );
        }
    }
}
