using System.Threading.Channels;
using Grpc.Core;
using IOFlow.Protocol.Control;

namespace IOFlow.Slave;

/// <summary>One stage's call to the controller: batches come down, and acknowledgements and statistics go up.</summary>
internal sealed class ControllerSession(
    AsyncDuplexStreamingCall<StageMessage, ControllerMessage> call,
    IStage stage,
    StageKeeper keeper,
    ChannelReader<bool> events,
    TimeProvider time
) : IDisposable
{
    private static readonly TimeSpan FullReportPeriod = TimeSpan.FromSeconds(1);
    private static readonly TimeSpan ReportSpacing = TimeSpan.FromMilliseconds(50);
    private static readonly TimeSpan FarewellPatience = TimeSpan.FromSeconds(1);

    private readonly SemaphoreSlim _oneWriter = new(1);
    private readonly HashSet<string> _namedVms = [];
    private Task<bool> _nextMessage = Task.FromResult(true);

    /// <summary>Runs until the controller or the stage has gone, which it reports by throwing, or until told to stop.</summary>
    /// <param name="onBatch">Called for each batch, which shows that the controller is there.</param>
    public async Task RunAsync(Registration registration, Action onBatch, CancellationToken stopping)
    {
        // The controller needs the names of VMs with open files before its first batch, or they would lose their rules.
        List<Report> reports = [];
        foreach (Device device in registration.Devices)
        {
            reports.Add((await keeper.ReportAsync(device.Id, unchangedToo: true, histograms: true, stopping)).Report);
            registration.VmNames.Add(NewVms(reports[^1]));
        }

        await SendAsync(new StageMessage { Registration = registration }, stopping);
        foreach (Report report in reports)
        {
            await SendAsync(new StageMessage { Report = report }, stopping);
        }

        using CancellationTokenSource ending = CancellationTokenSource.CreateLinkedTokenSource(stopping);
        Task[] loops = [TakeBatchesAsync(onBatch, ending.Token), ReportAsync(registration.Devices, ending.Token)];
        Task first = await Task.WhenAny(loops);
        await ending.CancelAsync();
        await Task.WhenAll(loops).ConfigureAwait(ConfigureAwaitOptions.SuppressThrowing);
        await first;
    }

    public async Task SayFarewellAsync()
    {
        using CancellationTokenSource patience = new(FarewellPatience, time);
        await SendAsync(new StageMessage { Farewell = new Farewell() }, patience.Token);

        // The controller ends the call once it has forgotten the stage.
        while (await _nextMessage.WaitAsync(patience.Token))
        {
            _nextMessage = call.ResponseStream.MoveNext(CancellationToken.None);
        }
    }

    public void Dispose() => call.Dispose();

    private Dictionary<string, string> NewVms(Report report) =>
        report
            .Flows.Select(flow => flow.Vm)
            .Where(vm => vm.Length > 0 && _namedVms.Add(vm))
            .ToDictionary(vm => vm, stage.NameVm);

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
            await call.RequestStream.WriteAsync(message);
        }
        finally
        {
            _oneWriter.Release();
        }
    }

    private async Task TakeBatchesAsync(Action onBatch, CancellationToken cancellation)
    {
        while (await (_nextMessage = call.ResponseStream.MoveNext(CancellationToken.None)).WaitAsync(cancellation))
        {
            if (call.ResponseStream.Current.Batch is { } batch)
            {
                onBatch();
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

    private async Task ReportAsync(IList<Device> devices, CancellationToken cancellation)
    {
        long lastFull = time.GetTimestamp();
        bool followUp = false;
        while (true)
        {
            await Task.Delay(ReportSpacing, time, cancellation);
            TimeSpan untilFull = FullReportPeriod - time.GetElapsedTime(lastFull);
            if (!followUp && untilFull > TimeSpan.Zero)
            {
                using CancellationTokenSource due = new(untilFull, time);
                using CancellationTokenRegistration link = cancellation.Register(due.Cancel);
                await ((Task)events.WaitToReadAsync(due.Token).AsTask()).ConfigureAwait(
                    ConfigureAwaitOptions.SuppressThrowing
                );
            }

            bool full = (!events.TryRead(out _) && !followUp) || time.GetElapsedTime(lastFull) >= FullReportPeriod;
            lastFull = full ? time.GetTimestamp() : lastFull;

            // Going idle raises no event, so a watched device is asked again until it has nothing to say.
            followUp = false;
            foreach (Device device in devices)
            {
                (Report report, bool watched) = await keeper.ReportAsync(
                    device.Id,
                    unchangedToo: false,
                    full,
                    cancellation
                );
                report.VmNames.Add(NewVms(report));
                followUp |= watched && report.Flows.Count > 0;
                await SendAsync(new StageMessage { Report = report }, cancellation);
            }
        }
    }
}
