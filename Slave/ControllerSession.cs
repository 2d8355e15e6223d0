using Grpc.Core;
using IOFlow.Protocol;
using IOFlow.Protocol.Control;
using IOFlow.Protocol.Wire;
using IOFlow.Slave.Latency;
using IOFlow.Slave.Scanning;

namespace IOFlow.Slave;

/// <summary>One stage's call to the controller: batches come down, and acknowledgements and statistics go up.</summary>
internal sealed class ControllerSession(
    AsyncDuplexStreamingCall<StageMessage, ControllerMessage> call,
    string host,
    IStage stage,
    StageKeeper keeper,
    ScanService scans,
    ScanAlerts alerts,
    PathSession paths,
    Nudges nudges,
    TimeSpan silenceLimit,
    TimeProvider time
) : IDisposable
{
    /// <summary>A batch may come this slowly before the controller counts as silent.</summary>
    private const double LeastBytesPerSecond = 250_000;

    private static readonly TimeSpan FarewellPatience = TimeSpan.FromSeconds(1);

    /// <summary>Only a complete report tells the controller which flows have ended.</summary>
    private static readonly TimeSpan CompletePeriod = TimeSpan.FromMinutes(5);

    private readonly SemaphoreSlim _oneWriter = new(1);
    private readonly NameFeed _names = new(stage.NameAsync, time);
    private readonly ReportCodec _codec = new();
    private volatile Heartbeat _terms = new();
    private StageReply _registered = keeper.Info;
    private Inventory? _inventory;
    private Task<bool> _nextMessage = Task.FromResult(true);

    /// <summary>Runs until the controller or the stage has gone, which it reports by throwing, or until told to stop.</summary>
    /// <param name="onBatch">Called for each batch, which shows that the controller is there.</param>
    public async Task RunAsync(Action onBatch, CancellationToken stopping)
    {
        using CancellationTokenSource ending = CancellationTokenSource.CreateLinkedTokenSource(stopping);
        Task[] loops = [TakeBatchesAsync(onBatch, ending.Token), ReportAsync(ending.Token)];
        Task first = await Task.WhenAny(loops);
        await ending.CancelAsync();
        await Task.WhenAll(loops).ConfigureAwait(ConfigureAwaitOptions.SuppressThrowing);
        await first;
    }

    public async Task SayFarewellAsync()
    {
        using CancellationTokenSource patience = new(FarewellPatience, time);
        foreach (Device device in stage.IsInDriver ? [] : _registered.Devices)
        {
            Report last = (
                await keeper.ReportAsync(device.Id, unchangedToo: true, histograms: false, patience.Token)
            ).Report;
            await SendAsync(new StageMessage { Report = last }, patience.Token);
        }

        await SendAsync(new StageMessage { Farewell = new Farewell() }, patience.Token);

        // The controller ends the call once it has forgotten the stage.
        while (await _nextMessage.WaitAsync(patience.Token))
        {
            _nextMessage = call.ResponseStream.MoveNext(CancellationToken.None);
        }
    }

    public void Dispose() => call.Dispose();

    private async Task RegisterAsync(CancellationToken cancellation)
    {
        _registered = keeper.Info;
        List<Report> reports = [];
        foreach (Device device in _registered.Devices)
        {
            reports.Add(
                (await keeper.ReportAsync(device.Id, unchangedToo: true, histograms: true, cancellation)).Report
            );
        }

        // The controller needs the names of those with open files before its first batch, or they would lose their rules.
        Registration registration = new()
        {
            Host = host,
            Stage = stage.Name,
            Role = _registered.Role,
            Devices = { _registered.Devices.Select(device => new Device(device) { Volume = stage.VolumeOf(device) }) },
            AccountNames = { await _names.NewsAsync(reports.SelectMany(report => report.Flows), cancellation) },
            Inventory = _inventory = stage.Inventory,
            Scanners = { scans.Names },
            ScannerAccounts = { scans.Accounts },
            ProbeEndpoint = paths.Endpoint,
        };
        await keeper.DescribeAsync(registration, cancellation);
        await SendAsync(new StageMessage { Registration = registration }, cancellation);
        foreach (Report report in reports)
        {
            await SendAsync(new StageMessage { Report = report }, cancellation);
        }
    }

    private async Task SendInventoryAsync(CancellationToken cancellation)
    {
        if (stage.Inventory is { } inventory && !inventory.Equals(_inventory))
        {
            await SendAsync(new StageMessage { Inventory = _inventory = inventory }, cancellation);
        }
    }

    // Cancelling a read or a write would end the whole call, and with it the chance of a farewell.
    private async Task SendAsync(StageMessage message, CancellationToken cancellation)
    {
        await _oneWriter.WaitAsync(cancellation);
        await WriteAsync(message).WaitAsync(cancellation);
    }

    private async Task WriteAsync(StageMessage message)
    {
        try
        {
            if (message.Report is { } report)
            {
                _codec.Pack(report, _terms.TakesSteps);
            }
            else if (message.Registration is not null)
            {
                _codec.Forget();
            }

            await call.RequestStream.WriteAsync(message);
        }
        catch (IOException error)
        {
            // To the relay that would mean the loss of the stage.
            throw new RpcException(new Status(StatusCode.Unavailable, error.Message));
        }
        finally
        {
            _oneWriter.Release();
        }
    }

    private async Task<bool> ReceiveAsync(uint expectedBytes, CancellationToken cancellation)
    {
        TimeSpan patience = silenceLimit + TimeSpan.FromSeconds(expectedBytes / LeastBytesPerSecond);
        try
        {
            return await (_nextMessage = call.ResponseStream.MoveNext(CancellationToken.None)).WaitAsync(
                patience,
                time,
                cancellation
            );
        }
        catch (TimeoutException)
        {
            throw new RpcException(
                new Status(StatusCode.Unavailable, $"it has been silent for {patience.TotalSeconds:0} s")
            );
        }
    }

    private async Task TakeBatchesAsync(Action onBatch, CancellationToken cancellation)
    {
        for (
            uint expected = 0;
            await ReceiveAsync(expected, cancellation);
            expected = call.ResponseStream.Current.Heartbeat?.NextBytes ?? 0
        )
        {
            _terms = call.ResponseStream.Current.Heartbeat ?? _terms;
            if (call.ResponseStream.Current.Batch is { } batch)
            {
                onBatch();
                paths.Take(batch);
                Acknowledgement answer = new()
                {
                    Sequence = batch.Sequence,
                    Error = await keeper.ApplyAsync(batch, cancellation),
                };
                await SendAsync(new StageMessage { Acknowledgement = answer }, cancellation);
                await keeper.SaveAsync();
            }
        }

        throw new RpcException(new Status(StatusCode.Unavailable, "the controller ended the call"));
    }

    private async Task ReportAsync(CancellationToken cancellation)
    {
        await RegisterAsync(cancellation);

        // The controller leaves the stage's slices alone until a second report has shown its demand.
        ReportPacing pacing = new(time, followUp: true);
        long lastComplete = time.GetTimestamp();
        for (uint askedMs = 0; ; askedMs = _terms.ReportSpacingMs)
        {
            TimeSpan spacing = pacing.Spacing(TimeSpan.FromMilliseconds(askedMs));
            await Task.Delay(ReportPacing.LeastSpacing, time, cancellation);
            await nudges.WaitAsync(urgentOnly: true, spacing - ReportPacing.LeastSpacing, cancellation);
            await nudges.WaitAsync(urgentOnly: false, pacing.Patience, cancellation);
            bool full = pacing.Begin(afterEvent: nudges.Take());
            bool complete = time.GetElapsedTime(lastComplete) >= CompletePeriod;
            lastComplete = complete ? time.GetTimestamp() : lastComplete;
            if (keeper.Info != _registered)
            {
                await RegisterAsync(cancellation);
            }

            await SendInventoryAsync(cancellation);
            if (_registered.Devices.Count == 0)
            {
                // Silence would count as lost contact.
                await SendAsync(new StageMessage { Report = new Report() }, cancellation);
            }

            foreach (Device device in _registered.Devices)
            {
                (Report report, bool watched) = await keeper.ReportAsync(device.Id, complete, full, cancellation);
                report.AccountNames.Add(await _names.NewsAsync(report.Flows, cancellation));

                // Naming may have found a VM, which the controller must know before it answers the VM's first open.
                await SendInventoryAsync(cancellation);
                report.Paths.Add(paths.Collect());
                pacing.Note(report, watched);
                await SendAsync(new StageMessage { Report = report }, cancellation);
            }

            await alerts.DeliverAsync(news => SendAsync(new StageMessage { Alerts = news }, cancellation));
        }
    }
}
