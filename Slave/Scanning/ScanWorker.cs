using System.Buffers;
using IOFlow.Protocol.Wire;

namespace IOFlow.Slave.Scanning;

/// <summary>One thread's loop: fetches a scan from a stage, has a scanner judge it, and answers.</summary>
/// <param name="hop">The scanner's index among the stage's next hops.</param>
internal sealed class ScanWorker(
    string scanner,
    int hop,
    IScanEngine engine,
    VerdictCache cache,
    ScanAlerts alerts,
    TimeProvider time,
    CancellationToken stopping
)
{
    /// <summary>A larger write is scanned in overlapping parts, since clamd takes 25 MB by default in Debian.</summary>
    private const int PartBytes = 16 * 1024 * 1024;
    private const int OverlapBytes = 2048;
    private static readonly TimeSpan RetryPeriod = TimeSpan.FromMilliseconds(100);

    private readonly byte[] _reply = new byte[ScanJob.ReplyBytes];

    public void Run(Func<IScanChannel> open)
    {
        do
        {
            try
            {
                using IScanChannel stage = open();
                for (ScanJob? job = null; job is not null || !stopping.IsCancellationRequested;)
                {
                    ScanAnswer answer = job is null ? ScanAnswer.More : Answer(stage, job);
                    job = Exchange(stage, StageCalls.AnswerScan(hop, job, answer));
                    stopping.ThrowIfCancellationRequested();
                }
            }
            catch (Exception error) when (error is IOException or OperationCanceledException)
            {
                // The relay reports a stage that has gone.
            }
        } while (Pause());
    }

    private bool Pause()
    {
        Task.Delay(RetryPeriod, time, stopping)
            .ConfigureAwait(ConfigureAwaitOptions.SuppressThrowing)
            .GetAwaiter()
            .GetResult();
        return !stopping.IsCancellationRequested;
    }

    private ScanJob? Exchange(IScanChannel stage, byte[] message) =>
        ScanJob.Read(_reply, stage.Exchange(message, _reply));

    private ScanAnswer Answer(IScanChannel stage, ScanJob job)
    {
        long start = time.GetTimestamp();
        int length = job.Before.Length + job.Length + job.After.Length;
        byte[] buffer = ArrayPool<byte>.Shared.Rent(length);
        try
        {
            if (!Collect(stage, job, buffer.AsSpan(job.Before.Length, job.Length)))
            {
                return ScanAnswer.Failed;
            }

            job.Before.CopyTo(buffer);
            job.After.CopyTo(buffer.AsMemory(length - job.After.Length));
            ReadOnlyMemory<byte> content = buffer.AsMemory(0, length);
            string? Scan() => ScanPatiently(job, content, start);
            if (
                (job.Occasion == ScanOccasion.Write ? Scan() : cache.GetOrScan(scanner, content, Scan))
                is not { } signature
            )
            {
                return ScanAnswer.Clean;
            }

            alerts.Found(scanner, job, signature);
            return ScanAnswer.Found;
        }
        catch (UnscannableException error)
        {
            alerts.Failed(scanner, job, error.Message);
            return ScanAnswer.Failed;
        }
        finally
        {
            ArrayPool<byte>.Shared.Return(buffer);
        }
    }

    /// <summary>False if the request has ended meanwhile.</summary>
    private bool Collect(IScanChannel stage, ScanJob job, Span<byte> data)
    {
        int offset = 0;
        for (
            ScanJob? part = job;
            part is not null;
            part = Exchange(stage, StageCalls.AnswerScan(hop, job, ScanAnswer.More, offset))
        )
        {
            part.Chunk.Span.CopyTo(data[offset..]);
            offset += part.Chunk.Length;
            if (offset == job.Length)
            {
                return true;
            }
        }

        return false;
    }

    // A request that would be denied waits for a scanner that is restarting. The second attempt is for a connection that had gone stale.
    private string? ScanPatiently(ScanJob job, ReadOnlyMemory<byte> content, long start)
    {
        TimeSpan Left() => job.TimeLeft - time.GetElapsedTime(start);
        for (int attempt = 1; ; attempt++)
        {
            try
            {
                string? signature = null;
                for (
                    int at = 0;
                    signature is null && (at == 0 ? content.Length > 0 : at + OverlapBytes < content.Length);
                    at += PartBytes
                )
                {
                    signature = engine.Scan(
                        content.Span.Slice(at, Math.Min(PartBytes + OverlapBytes, content.Length - at)),
                        job.File,
                        Left()
                    );
                }

                return signature;
            }
            catch (IOException error)
            {
                if (Left() < RetryPeriod || (attempt > 1 && !(job.IsStrict && Pause())))
                {
                    throw new UnscannableException(error.Message);
                }
            }
        }
    }
}
