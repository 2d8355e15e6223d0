using System.Threading.Channels;
using Grpc.Core;
using IOFlow.Controller.Metering;
using IOFlow.Controller.Stages;
using IOFlow.Controller.Store;
using IOFlow.Protocol;
using IOFlow.Protocol.Control;
using Microsoft.Extensions.Hosting;
using Microsoft.Extensions.Logging;

namespace IOFlow.Controller.Api;

/// <summary>The controller's end of each stage's call.</summary>
internal sealed class StageControlService(
    ControlLoop loop,
    ControllerStore store,
    UsageLedger usage,
    IHostApplicationLifetime lifetime,
    TimeProvider time,
    ILogger log
) : StageControl.StageControlBase
{
    private long UnixMs => time.GetUtcNow().ToUnixTimeMilliseconds();

    public override async Task Attach(
        IAsyncStreamReader<StageMessage> requestStream,
        IServerStreamWriter<ControllerMessage> responseStream,
        ServerCallContext context
    )
    {
        Task<bool> first = requestStream.MoveNext();
        await ((Task)first).ConfigureAwait(ConfigureAwaitOptions.SuppressThrowing);
        if (!first.IsCompletedSuccessfully || !await first)
        {
            return;
        }

        if (requestStream.Current.Registration is not { } registration || !IsComplete(registration))
        {
            throw new RpcException(
                new Status(
                    StatusCode.InvalidArgument,
                    "the first message must register a host, a stage and its role, and no device twice"
                )
            );
        }

        // The stage limits how many batches wait here.
        Channel<Batch> outbox = Channel.CreateUnbounded<Batch>();
        Stage stage = loop.Read(
            (fleet, now) =>
            {
                usage.Flows.Register(registration, UnixMs);
                return fleet.Register(registration, batch => outbox.Writer.TryWrite(batch), now);
            }
        );
        using CancellationTokenSource ending = CancellationTokenSource.CreateLinkedTokenSource(
            context.CancellationToken,
            lifetime.ApplicationStopping
        );
        Task sending = SendAsync(outbox.Reader, responseStream, ending.Token);
        bool leaving = false;
        try
        {
            loop.Change((_, _) => true);
            SaveStages();
            leaving = await ReceiveAsync(stage, requestStream, ending.Token);
        }
        catch (Exception error)
            when (error is IOException or OperationCanceledException || ending.IsCancellationRequested)
        {
            if (!lifetime.ApplicationStopping.IsCancellationRequested)
            {
                log.LogWarning("Lost contact with {Host}:{Stage}", registration.Host, registration.Stage);
            }
        }
        finally
        {
            loop.Change(
                (fleet, _) =>
                {
                    if (leaving)
                    {
                        usage.Flows.Leave(stage.Registration);
                    }

                    fleet.Disconnect(stage);
                    fleet.Forget(each => leaving && each == stage);
                    return true;
                }
            );
            await ending.CancelAsync();
            await sending.ConfigureAwait(ConfigureAwaitOptions.SuppressThrowing);
        }

        if (leaving)
        {
            SaveStages();
        }
    }

    private static bool IsComplete(Registration registration) =>
        registration is { Host.Length: > 0, Stage.Length: > 0, Role: >= Role.Client and <= Role.Network }
        && registration.Devices.DistinctBy(device => device.Id).Count() == registration.Devices.Count;

    private static async Task SendAsync(
        ChannelReader<Batch> outbox,
        IServerStreamWriter<ControllerMessage> slave,
        CancellationToken ending
    )
    {
        await foreach (Batch batch in outbox.ReadAllAsync(ending))
        {
            await slave.WriteAsync(new ControllerMessage { Batch = batch }, ending);
        }
    }

    /// <summary>Returns whether the stage said farewell.</summary>
    private async Task<bool> ReceiveAsync(Stage stage, IAsyncStreamReader<StageMessage> slave, CancellationToken ending)
    {
        while (await slave.MoveNext(ending) && loop.Read((_, _) => stage.IsConnected))
        {
            switch (slave.Current)
            {
                case { Farewell: not null }:
                    return true;
                case { Report: { } report }:
                    loop.Change(
                        (fleet, now) =>
                        {
                            if (stage.IsConnected)
                            {
                                usage.Flows.Take(stage.Registration, report, UnixMs);
                            }

                            return fleet.Learn(report.AccountNames) | stage.Take(report, now);
                        }
                    );
                    break;
                case { Registration: { } again }:
                    if (
                        !IsComplete(again)
                        || (again.Host, again.Stage) != (stage.Registration.Host, stage.Registration.Stage)
                    )
                    {
                        throw new RpcException(
                            new Status(
                                StatusCode.InvalidArgument,
                                "a later registration must be a whole one, of the same stage"
                            )
                        );
                    }

                    ChangeAndSave(
                        (fleet, now) =>
                        {
                            usage.Flows.Reregister(again);
                            fleet.Reregister(stage, again, now);
                        }
                    );
                    break;
                case { Inventory: { } inventory }:
                    ChangeAndSave((fleet, _) => fleet.Take(stage.Registration.Host, inventory));
                    break;
                case { Alerts: { } alerts }:
                    Save(() =>
                        store.AddAlerts(
                            loop.Read((fleet, _) => AlertListing.Of(alerts, stage, fleet.CurrentPlan(time.GetUtcNow())))
                        )
                    );
                    break;
                case { Acknowledgement: { } answer }:
                    if (answer.Error.Length > 0 && answer.Error != stage.Error)
                    {
                        log.LogWarning(
                            "{Host}:{Stage} refused a batch: {Error}",
                            stage.Registration.Host,
                            stage.Registration.Stage,
                            answer.Error
                        );
                    }

                    loop.Change((_, now) => stage.Take(answer, now));
                    break;
            }
        }

        return false;
    }

    private void ChangeAndSave(Action<Fleet, TimeSpan> change)
    {
        loop.Change(
            (fleet, now) =>
            {
                change(fleet, now);
                return true;
            }
        );
        SaveStages();
    }

    private void SaveStages() => Save(() => store.SaveStages(loop.Enrolment));

    // Enforcement must go on with a full disk, so this is not fatal.
    private void Save(Action write)
    {
        try
        {
            write();
        }
        catch (IOFlowException error)
        {
            log.LogWarning("{Error}", error.Message);
        }
    }
}
