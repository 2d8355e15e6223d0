using Grpc.Core;
using IOFlow.Controller.Access;
using IOFlow.Controller.Metering;
using IOFlow.Controller.Stages;
using IOFlow.Controller.Store;
using IOFlow.Policies.Language;
using IOFlow.Protocol;
using IOFlow.Protocol.Control;
using Microsoft.AspNetCore.Authorization;
using Microsoft.Extensions.Hosting;
using Microsoft.Extensions.Logging;

namespace IOFlow.Controller.Api;

/// <summary>The controller's end of each stage's call.</summary>
[Authorize(Roles = Roles.Host)]
internal sealed class StageControlService(
    ControlLoop loop,
    ControllerStore store,
    UsageLedger usage,
    Credentials credentials,
    HostAllowances allowances,
    IHostApplicationLifetime lifetime,
    TimeProvider time,
    ILogger log
) : StageControl.StageControlBase
{
    private static readonly TimeSpan RegistrationPatience = TimeSpan.FromSeconds(30);

    private long UnixMs => time.GetUtcNow().ToUnixTimeMilliseconds();

    public override async Task Attach(
        IAsyncStreamReader<StageMessage> requestStream,
        IServerStreamWriter<ControllerMessage> responseStream,
        ServerCallContext context
    )
    {
        StoredCredential host = BearerHandler.CallerOf(context);
        long began = time.GetTimestamp();
        Stage? stage = null;
        bool IsWanted() =>
            credentials.IsValid(host) && (stage?.IsConnected ?? time.GetElapsedTime(began) < RegistrationPatience);
        await using Outbox outbox = new(
            responseStream,
            IsWanted,
            () => loop.Counts.ReportSpacing,
            time,
            context.CancellationToken,
            lifetime.ApplicationStopping
        );
        bool leaving = false;
        ReportCodec codec = new();
        try
        {
            Require(
                allowances.CountCall(host.Host, 1) ? null : $"a host may have {HostAllowances.MostCalls} calls open"
            );
            await Task.Delay(allowances.Debt(host.Host), time, outbox.Ending);
            while (!leaving && await requestStream.MoveNext(outbox.Ending) && IsWanted())
            {
                long start = time.GetTimestamp();
                StageMessage message = requestStream.Current;
                Require(SlaveLimits.Check(message));
                if (
                    message.Report is { } report
                    && stage?.Registration.Devices.Any(device => device.Id == report.Device) == true
                )
                {
                    Require(codec.Unpack(report));
                }

                if (message.Registration is { } registration)
                {
                    codec.Forget();
                    Register(ref stage, registration, host, outbox);
                }
                else
                {
                    Require(stage is null ? "the first message must be a registration" : null);
                    Take(stage!, message);
                }

                leaving = message.Farewell is not null;
                allowances.Charge(host.Host, message, time.GetElapsedTime(start));
                await Task.Delay(allowances.Debt(host.Host), time, outbox.Ending);
            }
        }
        catch (RpcException error) when (error.StatusCode is StatusCode.InvalidArgument or StatusCode.PermissionDenied)
        {
            log.LogWarning("Refused {Host}: {Cause}", host.Host, error.Status.Detail);
            throw;
        }
        catch (IOFlowException error)
        {
            throw new RpcException(new Status(StatusCode.Unavailable, error.Message));
        }
        catch (Exception error)
            when (error is IOException or OperationCanceledException || outbox.Ending.IsCancellationRequested)
        {
            if (stage is { IsConnected: true } && !lifetime.ApplicationStopping.IsCancellationRequested)
            {
                log.LogWarning("Lost contact with {Host}:{Stage}", host.Host, stage.Registration.Stage);
            }
        }
        finally
        {
            allowances.CountCall(host.Host, -1);
            if (stage is not null)
            {
                Detach(stage, leaving);
            }
        }
    }

    private static void Require(string? problem, StatusCode code = StatusCode.InvalidArgument)
    {
        if (problem is not null)
        {
            throw new RpcException(new Status(code, problem));
        }
    }

    /// <summary>Why the registration is not its sender's to make, or null.</summary>
    private string? Usurpation(Registration registration, string host)
    {
        IEnumerable<string> others =
            from device in registration.Role == Role.Server ? registration.Devices : []
            let server = UncPath.Parse(device.Share)?.Canonical.Server
            where server is not null && !server.Equals(HostName.FirstLabel(host), StringComparison.OrdinalIgnoreCase)
            select server;
        return !registration.Host.Equals(host, StringComparison.OrdinalIgnoreCase)
                ? $"the token in the slave's state folder is {host}'s, and speaks for no other host; to join under a new name, delete host.token"
            : others
                .Distinct()
                .FirstOrDefault(server =>
                    credentials.Hosts.Select(HostName.FirstLabel).Contains(server, StringComparer.OrdinalIgnoreCase)
                )
                is { } other
                ? $"{host} cannot serve a share of {other}"
            : null;
    }

    private void Register(ref Stage? stage, Registration registration, StoredCredential host, Outbox outbox)
    {
        Require(Usurpation(registration, host.Host), StatusCode.PermissionDenied);
        Require(
            stage is not null
            && (registration.Host, registration.Stage) != (stage.Registration.Host, stage.Registration.Stage)
                ? "a later registration must be of the same stage"
                : null
        );

        // Either this controller has been deposed, or it has lost its database and may go above the stage's epoch.
        if (stage is null && registration.Epoch > loop.Read((fleet, _) => fleet.Epoch))
        {
            store.CheckLead();
        }

        (Stage? known, bool wasBypassed) = (stage, false);
        stage = loop.Read(
            (fleet, now) =>
            {
                Stage[] own = [.. fleet.StagesOf(host.Host)];
                Stage? before = own.FirstOrDefault(each =>
                    (each.Registration.Host, each.Registration.Stage) == (registration.Host, registration.Stage)
                );
                Require(
                    before is null && own.Length >= SlaveLimits.Stages
                        ? $"a host may have {SlaveLimits.Stages} stages; see 'ioflow forget'"
                        : null
                );
                wasBypassed = before?.Registration.Bypassed == true;
                if (known is null)
                {
                    usage.Flows.Register(registration, UnixMs);
                    return fleet.Register(registration, outbox.Send, now);
                }

                usage.Flows.Reregister(registration);
                fleet.Reregister(known, registration, now);
                return known;
            }
        );
        loop.Change((_, _) => true);
        if (
            registration.Bypassed == wasBypassed
            && store.Holds(stage.Registration, loop.Read((fleet, _) => fleet.Bindings))
        )
        {
            return;
        }

        string change = $"~ {registration.Host}:{registration.Stage}: bypass {(registration.Bypassed ? "on" : "off")}";
        Save(() =>
            store.SaveStages(
                loop.Enrolment,
                registration.Bypassed == wasBypassed || !allowances.MayRecord(host.Host)
                    ? null
                    : Audit.Entry(time.GetUtcNow(), host.Name, "bypass", change)
            )
        );
    }

    private void Take(Stage stage, StageMessage message)
    {
        switch (message)
        {
            case { Report: { } report }:
                loop.Change((fleet, now) => stage.IsConnected && Take(fleet, stage, report, now));
                break;
            case { Inventory: { } inventory }:
                loop.Change(fleet => fleet.Take(stage.Registration.Host, inventory));
                Save(() => store.SaveStages(loop.Enrolment));
                break;
            case { Alerts: { } alerts }:
                Save(() => store.AddAlerts(loop.Read((_, plan, _) => AlertListing.Of(alerts, stage, plan))));
                break;
            case { Acknowledgement: { } answer }:
                string before = stage.Error;
                loop.Change((_, now) => stage.Take(answer, now));
                if (stage.Error.Length > 0 && stage.Error != before)
                {
                    log.LogWarning(
                        "{Host}:{Stage} refused a batch: {Error}",
                        stage.Registration.Host,
                        stage.Registration.Stage,
                        stage.Error.ReplaceLineEndings(" ")
                    );
                }

                break;
        }
    }

    private bool Take(Fleet fleet, Stage stage, Report report, TimeSpan now)
    {
        Require(
            (stage.AccountsNamed += report.AccountNames.Count) > SlaveLimits.Accounts
                ? $"a stage may name {SlaveLimits.Accounts:N0} accounts"
                : null
        );
        if (report.Flows.Count > 0 && stage.CountNew(report) is > 0 and var more)
        {
            int known = fleet
                .StagesOf(stage.Registration.Host)
                .Sum(each => each.Flows.Values.Sum(table => table.Count));
            Require(known + more > SlaveLimits.Flows ? $"a host may have {SlaveLimits.Flows:N0} flows" : null);
        }

        if (report.Flows.Count == 0 || stage.Registration.Devices.Any(device => device.Id == report.Device))
        {
            usage.Flows.Take(stage.Registration, report, UnixMs);
        }

        return fleet.Learn(report.AccountNames) | stage.Take(report, now);
    }

    private void Detach(Stage stage, bool leaving)
    {
        loop.Change(fleet =>
        {
            fleet.Disconnect(stage);
            if (leaving)
            {
                usage.Flows.Leave(stage.Registration);
                fleet.Forget(each => each == stage);
            }
        });
        if (leaving)
        {
            Save(() => store.SaveStages(loop.Enrolment));
        }
    }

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
