using Grpc.Core;
using IOFlow.Controller.Access;
using IOFlow.Controller.Flows;
using IOFlow.Controller.Metering;
using IOFlow.Controller.Monitoring;
using IOFlow.Controller.Stages;
using IOFlow.Controller.Store;
using IOFlow.Policies.Language;
using IOFlow.Protocol;
using IOFlow.Protocol.Admin;
using Microsoft.AspNetCore.Authorization;

namespace IOFlow.Controller.Api;

internal sealed partial class AdministrationService(
    ControlLoop loop,
    ControllerStore store,
    UsageKeeper usage,
    UsageLedger ledger,
    Watch watch,
    Credentials credentials,
    ServerCertificate certificate,
    Editors editors,
    TimeProvider time
) : Administration.AdministrationBase
{
    private readonly object _oneApply = new();

    [Authorize(Roles = Roles.Reading)]
    public override Task<ListFlowsReply> ListFlows(ListFlowsRequest request, ServerCallContext context) =>
        Task.FromResult(
            loop.Read(
                (fleet, now) =>
                    new ListFlowsReply
                    {
                        Flows = { FlowListing.Of(fleet, fleet.CurrentPlan(time.GetUtcNow()), now, request) },
                    }
            )
        );

    [Authorize(Roles = Roles.Reading)]
    public override Task<ExplainReply> Explain(ExplainRequest request, ServerCallContext context) =>
        Task.FromResult(
            loop.Read((fleet, plan, now) => Explanation.Of(request.Vm, fleet, plan, now))
                ?? throw Refusals.NotFound(
                    $"no VM named '{request.Vm}' is declared or has been seen; see 'ioflow flows'"
                )
        );

    [Authorize(Roles = Roles.Reading)]
    public override Task<GetStatusReply> GetStatus(GetStatusRequest request, ServerCallContext context) =>
        Task.FromResult(loop.Read((fleet, now) => StatusListing.Of(fleet, fleet.CurrentPlan(time.GetUtcNow()), now)));

    [Authorize(Roles = Roles.Reading)]
    public override Task<ListAlertsReply> ListAlerts(ListAlertsRequest request, ServerCallContext context)
    {
        int limit = request.Limit == 0 ? int.MaxValue : int.CreateSaturating(request.Limit);
        return Task.FromResult(
            new ListAlertsReply { Alerts = { (request.Active ? watch.Active : store.Alerts(limit)).Take(limit) } }
        );
    }

    [Authorize(Roles = Roles.Reading)]
    public override Task<ListUsageReply> ListUsage(ListUsageRequest request, ServerCallContext context)
    {
        const long Hour = 3600;
        (long from, long to) = (request.FromUnixSeconds, request.ToUnixSeconds);
        if (
            from % Hour != 0
            || to % Hour != 0
            || from < 0
            || from >= to
            || to > DateTimeOffset.MaxValue.ToUnixTimeSeconds()
        )
        {
            throw new IOFlowException(
                "usage is kept by the hour, so the period must be one or more whole hours of UTC, after 1970"
            );
        }

        return Task.FromResult(usage.Read(from / Hour, to / Hour));
    }

    public override Task<ForgetHostReply> ForgetHost(ForgetHostRequest request, ServerCallContext context)
    {
        int forgotten = 0;
        loop.Change(
            (fleet, _) =>
                (
                    forgotten = fleet.Forget(stage =>
                        stage.Registration.Host.Equals(request.Host, StringComparison.OrdinalIgnoreCase)
                    )
                ) > 0
        );
        if (forgotten == 0)
        {
            throw Refusals.NotFound($"host '{request.Host}' has no stage that is out of contact; see 'ioflow status'");
        }

        store.SaveStages(loop.Enrolment, Change(context, "forget", $"- host {request.Host}"));
        return Task.FromResult(new ForgetHostReply { Stages = (uint)forgotten });
    }

    private static FileProblem Describe(Problem problem) =>
        new()
        {
            Line = (uint)problem.Position.Line,
            Column = (uint)problem.Position.Column,
            Message = problem.Message,
            Warning = problem.IsWarning,
        };

    private static string Who(ServerCallContext context) => BearerHandler.CallerOf(context).Name;

    private HistoryEntry Change(ServerCallContext context, string action, params string[] changes) =>
        Audit.Entry(time.GetUtcNow(), Who(context), action, changes);
}
