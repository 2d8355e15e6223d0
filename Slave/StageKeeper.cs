using IOFlow.Protocol;
using IOFlow.Protocol.Control;
using IOFlow.Protocol.Wire;
using Microsoft.Extensions.Logging;

namespace IOFlow.Slave;

/// <summary>Makes the calls to one connected stage, and keeps its cache in step with what it has taken.</summary>
internal sealed class StageKeeper(
    IStageConnection stage,
    Func<Peers, StageDirectory?> composeDirectory,
    RuleCache cache,
    TimeProvider time,
    ILogger log
) : IDisposable
{
    /// <summary>Each new attempt follows the loss of a device in the moment between two calls.</summary>
    private const int MostAttempts = 4;

    /// <summary>While hosts come or go, every round moves the resting slices of all the others.</summary>
    private static readonly TimeSpan SliceSavePeriod = TimeSpan.FromSeconds(2);

    private readonly SemaphoreSlim _oneChange = new(1);
    private (ulong Epoch, ulong Sequence) _version;
    private StageDirectory? _directory;
    private HashSet<uint> _devices = [];
    private List<string> _hops = [];
    private bool _cannotSave;
    private long _savedAt;

    /// <summary>getQueueInfo's answer. It is another object each time that the stage must register anew.</summary>
    public StageReply Info { get; private set; } = null!;

    /// <summary>A stage that has never had a batch gets the cached one.</summary>
    public async Task StartAsync(CancellationToken cancellation)
    {
        await RefreshAsync(devicesChanged: true, cancellation);
        await AmendAsync(rest: false, cancellation);
    }

    /// <summary>Brings the stage's directory up to date, and gives devices with no rules their cached ones.</summary>
    public Task RefreshAsync(bool devicesChanged, CancellationToken cancellation) =>
        ExclusiveAsync(
            async () =>
            {
                if (await SendDirectoryAsync() || devicesChanged)
                {
                    StageReply info = await ReadDevicesAsync();
                    await RestoreAsync(_devices);

                    // The event also stands for a device that was made again, which the list does not show.
                    Info = devicesChanged || !info.Devices.SequenceEqual(Info.Devices) ? info : Info;
                }

                return Info;
            },
            cancellation
        );

    /// <summary>For a stage that has <see cref="Feature.Bypass"/>.</summary>
    public Task SetBypassAsync(bool on, CancellationToken cancellation) =>
        ExclusiveAsync(
            async () =>
            {
                StageStatusCode status = (await CallAsync(StageCalls.SetBypass(on))).Status;
                return Info =
                    status == StageStatusCode.Ok
                        ? await ReadDevicesAsync()
                        : throw new IOFlowException($"it refused the bypass: {status}");
            },
            cancellation
        );

    /// <summary>Fills in what the stage is, and what it has from earlier controllers.</summary>
    public Task DescribeAsync(Registration registration, CancellationToken cancellation) =>
        ExclusiveAsync(
            () =>
            {
                (registration.SlaveVersion, registration.StageVersion) = (Product.Version, Info.Release);
                (registration.Epoch, registration.Generation) = (_version.Epoch, cache.Generation);
                registration.Bypassed = Info.IsBypassed;
                registration.Features.AddRange(Info.Features);
                registration.Slices.AddRange(cache.Slices.Where(slices => _devices.Contains(slices.Device)));
                return Task.FromResult(registration);
            },
            cancellation
        );

    /// <summary>Adds next hops to the stage, and returns all that it has.</summary>
    public async Task<List<string>> OfferAsync(IEnumerable<string> hops, CancellationToken cancellation) =>
        await ExclusiveAsync(() => DeclareAsync(hops), cancellation) is { Length: > 0 } error
            ? throw new IOFlowException(error)
            : _hops;

    /// <summary>Returns why the stage refused, or an empty text.</summary>
    public Task<string> ApplyAsync(Batch batch, CancellationToken cancellation) =>
        ExclusiveAsync(
            async () =>
            {
                string error = await ChangeAsync(batch);
                if (error.Length == 0 && batch.Replace)
                {
                    // The controller may have made this batch before it heard of the latest device.
                    await RestoreAsync(_devices.Except(batch.Devices.Select(changes => changes.Device)));
                }

                if (batch.Peers is not null)
                {
                    await SendDirectoryAsync();
                }

                return error;
            },
            cancellation
        );

    /// <summary>Makes the changes that are due without the controller.</summary>
    public Task AmendAsync(bool rest, CancellationToken cancellation) =>
        ExclusiveAsync(() => AmendAsync(cache.Due(time.GetUtcNow(), rest)), cancellation);

    /// <param name="isLast">No later call will follow, so nothing may wait for one.</param>
    public async Task SaveAsync(bool isLast = false)
    {
        await _oneChange.WaitAsync();
        try
        {
            if (cache.HasNewRules || (cache.IsDirty && (isLast || time.GetElapsedTime(_savedAt) >= SliceSavePeriod)))
            {
                cache.Save();
                (_cannotSave, _savedAt) = (false, time.GetTimestamp());
            }
        }
        catch (Exception error) when (error is IOException or UnauthorizedAccessException)
        {
            if (!_cannotSave)
            {
                log.LogWarning(
                    SlaveEvents.StateFile,
                    "Cannot save {Path} for now, so a restart would bring back older rules: {Error}",
                    cache.FilePath,
                    error.Message
                );
            }

            _cannotSave = true;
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

        (report.Device, report.WithHistograms, report.Complete) = (device, histograms, unchangedToo);
        return (report, await ExclusiveAsync(() => Task.FromResult(cache.ReportsActivity(device)), cancellation));
    }

    /// <summary>The figures of the whole device, and of none of its flows.</summary>
    public async Task<Report> ReadDeviceAsync(uint device) =>
        (await CallAsync(StageCalls.GetDeviceStats(device))).Report;

    public void Dispose() => _oneChange.Dispose();

    private async Task<T> ExclusiveAsync<T>(Func<Task<T>> change, CancellationToken cancellation)
    {
        await _oneChange.WaitAsync(cancellation);
        try
        {
            return await change();
        }
        finally
        {
            _oneChange.Release();
        }
    }

    // Once a change is sent, the cache must learn the outcome, even if the controller has gone meanwhile.
    private Task<StageReply> CallAsync(byte[] message) => stage.CallAsync(message, CancellationToken.None);

    private async Task<StageReply> ReadDevicesAsync()
    {
        StageReply info = await CallAsync(StageCalls.GetQueueInfo());
        (_version, _hops, _devices) = (info.Version, info.Hops, [.. info.Devices.Select(device => device.Id)]);
        return info;
    }

    private async Task<string> DeclareAsync(IEnumerable<string> hops)
    {
        string[] missing = [.. hops.Except(_hops.Skip(1)).Where(hop => hop.Length > 0)];
        if (missing.Length == 0)
        {
            return "";
        }

        StageStatusCode status = (await CallAsync(StageCalls.DeclareHops(missing))).Status;
        _hops = (await CallAsync(StageCalls.GetQueueInfo())).Hops;
        return status == StageStatusCode.Ok
            ? ""
            : $"the stage cannot take the scanners {string.Join(", ", missing)} ({status}); it has room for 31 names until it is restarted";
    }

    /// <summary>Returns whether the stage took a new one. After a refusal the next call tries again.</summary>
    private async Task<bool> SendDirectoryAsync()
    {
        if (composeDirectory(cache.Peers) is not { } directory || directory.Equals(_directory))
        {
            return false;
        }

        StageStatusCode status = (await CallAsync(StageCalls.SetDirectory(directory))).Status;
        if (status != StageStatusCode.Ok)
        {
            log.LogWarning(
                SlaveEvents.Refused,
                "The stage refused its list of shares, hosts and disks: {Status}",
                status
            );
            return false;
        }

        _directory = directory;
        return true;
    }

    private async Task RestoreAsync(IEnumerable<uint> devices)
    {
        Batch cached = cache.Everything();
        List<DeviceChanges> missing = [];
        foreach (DeviceChanges rules in cached.Devices.IntersectBy(devices, rules => rules.Device))
        {
            if ((await ReadDeviceAsync(rules.Device)).Rules == 0)
            {
                missing.Add(rules);
            }
        }

        if (await (_version == default ? ChangeAsync(cached) : AmendAsync(missing)) is { Length: > 0 } error)
        {
            log.LogWarning(
                SlaveEvents.Refused,
                "The stage refused the rules in {Path}: {Error}",
                cache.FilePath,
                error
            );
        }
    }

    /// <summary>Under the version that the stage has.</summary>
    private async Task<string> AmendAsync(List<DeviceChanges> changes) =>
        changes.Count == 0
            ? ""
            : await ChangeAsync(
                new Batch
                {
                    Epoch = _version.Epoch,
                    Sequence = _version.Sequence,
                    Devices = { changes },
                }
            );

    /// <summary>The stage gets the part for the devices that it has, and the cache all of it.</summary>
    private async Task<string> ChangeAsync(Batch batch)
    {
        // A hop that this slave has no scanner for is declared too: its scans then fail, and none is skipped.
        IEnumerable<Rule> rules = batch.Devices.SelectMany(changes => changes.Rules);
        if (await DeclareAsync(rules.Select(rule => rule.Route?.Hop ?? "")) is { Length: > 0 } refusal)
        {
            return refusal;
        }

        StageReply reply;
        for (int attempt = 1; ; attempt++)
        {
            Batch present = new()
            {
                Epoch = batch.Epoch,
                Sequence = batch.Sequence,
                Replace = batch.Replace,
                Devices = { batch.Devices.Where(changes => _devices.Contains(changes.Device)) },
            };
            reply = await CallAsync(StageCalls.Apply(present, _hops));
            if (reply.Status != StageStatusCode.NoSuchDevice || attempt == MostAttempts)
            {
                break;
            }

            await ReadDevicesAsync();
        }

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
}
