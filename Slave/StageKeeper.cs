using IOFlow.Protocol.Control;
using IOFlow.Protocol.Wire;
using Microsoft.Extensions.Logging;

namespace IOFlow.Slave;

/// <summary>Makes the calls to one connected stage, and keeps its cache in step with what it has taken.</summary>
internal sealed class StageKeeper(IStageConnection stage, RuleCache cache, TimeProvider time, ILogger log) : IDisposable
{
    private readonly SemaphoreSlim _oneChange = new(1);
    private (ulong Epoch, ulong Sequence) _version;

    /// <summary>Returns getQueueInfo's answer. A stage that has never had a batch gets the cached one.</summary>
    public async Task<StageReply> StartAsync(CancellationToken cancellation)
    {
        StageReply info = await stage.CallAsync(StageCalls.GetQueueInfo(), cancellation);
        _version = info.Version;
        if (_version == default && await ChangeAsync(cache.Everything, cancellation) is { Length: > 0 } error)
        {
            log.LogWarning("The stage refused the rules in {Path}: {Error}", cache.FilePath, error);
        }

        await AmendAsync(rest: false, cancellation);
        return info;
    }

    /// <summary>Returns why the stage refused, or an empty text.</summary>
    public Task<string> ApplyAsync(Batch batch, CancellationToken cancellation) =>
        ChangeAsync(() => batch, cancellation);

    /// <summary>Makes the changes that are due without the controller, under the version that the stage has.</summary>
    public Task AmendAsync(bool rest, CancellationToken cancellation) =>
        ChangeAsync(
            () =>
                cache.Due(time.GetUtcNow(), rest) is { Count: > 0 } due
                    ? new Batch
                    {
                        Epoch = _version.Epoch,
                        Sequence = _version.Sequence,
                        Devices = { due },
                    }
                    : null,
            cancellation
        );

    public async Task SaveAsync()
    {
        await _oneChange.WaitAsync();
        try
        {
            if (cache.IsDirty)
            {
                cache.Save();
            }
        }
        catch (Exception error) when (error is IOException or UnauthorizedAccessException)
        {
            log.LogWarning(
                "Cannot save {Path}, so a restart would bring back older rules: {Error}",
                cache.FilePath,
                error.Message
            );
        }
        finally
        {
            _oneChange.Release();
        }
    }

    /// <summary>Also says whether the controller wants to hear of any change on this device.</summary>
    public async Task<(Report Report, bool Watched)> ReportAsync(
        uint device,
        bool unchangedToo,
        bool histograms,
        CancellationToken cancellation
    )
    {
        Report? report = null;
        ulong next = 0;
        do
        {
            StageReply page = await stage.CallAsync(
                StageCalls.GetQueueStats(device, unchangedToo, histograms, next),
                cancellation
            );
            report?.Flows.AddRange(page.Report.Flows);
            report ??= page.Report;
            next = page.NextFlow;
        } while (next != 0);

        (report.Device, report.WithHistograms) = (device, histograms);
        await _oneChange.WaitAsync(cancellation);
        bool watched = cache.ReportsActivity(device);
        _oneChange.Release();
        return (report, watched);
    }

    public void Dispose() => _oneChange.Dispose();

    private async Task<string> ChangeAsync(Func<Batch?> make, CancellationToken cancellation)
    {
        await _oneChange.WaitAsync(cancellation);
        try
        {
            if (make() is not { } batch)
            {
                return "";
            }

            // Once it is sent, the cache must learn the outcome, even if the controller has gone meanwhile.
            StageReply reply = await stage.CallAsync(StageCalls.Apply(batch), CancellationToken.None);
            _version = reply.Version;
            if (reply.Status != StageStatusCode.Ok)
            {
                return reply.Status == StageStatusCode.StaleVersion
                    ? $"the stage has rules from a later controller (epoch {reply.Version.Epoch}, against {batch.Epoch})"
                    : $"{reply.Status} at call {reply.FailedCall}";
            }

            cache.Add(batch);
            return "";
        }
        finally
        {
            _oneChange.Release();
        }
    }
}
