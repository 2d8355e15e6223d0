using Grpc.Core;
using IOFlow.Controller.Flows;
using IOFlow.Controller.Metering;
using IOFlow.Controller.Stages;
using IOFlow.Controller.Store;
using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;
using IOFlow.Protocol;
using IOFlow.Protocol.Admin;

namespace IOFlow.Controller.Api;

internal sealed partial class AdministrationService(
    ControlLoop loop,
    ControllerStore store,
    UsageKeeper usage,
    TimeProvider time
) : Administration.AdministrationBase
{
    private readonly object _oneApply = new();

    public override async Task<ApplyReply> Apply(ApplyRequest request, ServerCallContext context)
    {
        PolicyFile file = PolicyFile.Read(request.Document);
        ApplyReply reply = new()
        {
            Accepted = file.Policies is not null,
            Problems = { file.Problems.Select(Describe) },
        };
        if (file.Policies is null)
        {
            return reply;
        }

        (Revision revision, Rebinding rebinding, uint generation) = Revise(file.Policies, request.DryRun, reply);
        if (!reply.Accepted)
        {
            return reply;
        }

        (reply.Generation, DateTimeOffset now) = (generation, time.GetUtcNow());
        reply.Changes.AddRange(revision.Changes.Concat(rebinding.Changes));
        if (!request.DryRun)
        {
            await loop.WaitAsync(
                fleet => fleet.Stages.All(stage => stage.Generation >= generation),
                TimeSpan.FromMilliseconds(Math.Min(request.TimeoutMs, int.MaxValue)),
                context.CancellationToken
            );
        }

        return loop.Read(
            (fleet, elapsed) =>
            {
                Plan plan = request.DryRun
                    ? fleet.PlanFor(revision.Policies, rebinding.Bindings, now)
                    : fleet.CurrentPlan(now);
                IEnumerable<Problem> unmatched = plan.UnmatchedSelectors(file.Policies)
                    .Concat(plan.Paths.Unprobed(file.Policies))
                    .Concat(plan.Paths.Unmarked(file.Policies))
                    .Concat(plan.UnmetPlacements(file.Policies));
                reply.Problems.AddRange(revision.Warnings.Concat(unmatched).Select(Describe));
                reply.Pending.AddRange(
                    fleet
                        .Stages.Where(stage => !request.DryRun && !(stage.Generation >= generation))
                        .Select(stage => StatusListing.Of(stage, generation, elapsed))
                );
                reply.StagesInForce = (uint)fleet.Stages.Count(stage => stage.Generation >= generation);
                return reply;
            }
        );
    }

    public override Task<ExportReply> Export(ExportRequest request, ServerCallContext context)
    {
        PolicySet policies = loop.Read((fleet, _) => fleet.Policies);
        return Task.FromResult(
            new ExportReply
            {
                Document = request.Json ? $"{PolicyDocument.ToJson(policies)}\n" : PolicyDocument.ToYaml(policies),
            }
        );
    }

    public override Task<ListFlowsReply> ListFlows(ListFlowsRequest request, ServerCallContext context) =>
        Task.FromResult(
            loop.Read(
                (fleet, now) =>
                    new ListFlowsReply { Flows = { FlowListing.Of(fleet, fleet.CurrentPlan(time.GetUtcNow()), now) } }
            )
        );

    public override Task<ExplainReply> Explain(ExplainRequest request, ServerCallContext context) =>
        Task.FromResult(
            loop.Read((fleet, now) => Explanation.Of(request.Vm, fleet, fleet.CurrentPlan(time.GetUtcNow()), now))
                ?? throw new RpcException(
                    new Status(
                        StatusCode.NotFound,
                        $"no VM named '{request.Vm}' is declared or has been seen; see 'ioflow flows'"
                    )
                )
        );

    public override Task<GetStatusReply> GetStatus(GetStatusRequest request, ServerCallContext context) =>
        Task.FromResult(loop.Read((fleet, now) => StatusListing.Of(fleet, fleet.CurrentPlan(time.GetUtcNow()), now)));

    public override Task<ListAlertsReply> ListAlerts(ListAlertsRequest request, ServerCallContext context)
    {
        ListAlertsReply reply = new();
        Store(() =>
            reply.Alerts.AddRange(store.Alerts(request.Limit == 0 ? int.MaxValue : int.CreateSaturating(request.Limit)))
        );
        return Task.FromResult(reply);
    }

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
            throw new RpcException(
                new Status(
                    StatusCode.FailedPrecondition,
                    "usage is kept by the hour, so the period must be one or more whole hours of UTC, after 1970"
                )
            );
        }

        ListUsageReply reply = new();
        Store(() => reply = usage.Read(from / Hour, to / Hour));
        return Task.FromResult(reply);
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
            throw new RpcException(
                new Status(
                    StatusCode.NotFound,
                    $"host '{request.Host}' has no stage that is out of contact; see 'ioflow status'"
                )
            );
        }

        Store(() => store.SaveStages(loop.Enrolment));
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

    private static void Store(Action write)
    {
        try
        {
            write();
        }
        catch (IOFlowException error)
        {
            throw new RpcException(new Status(StatusCode.FailedPrecondition, error.Message));
        }
    }

    // The set is stored before any stage hears of it, so a crash cannot leave stages ahead of the database.
    private (Revision, Rebinding, uint Generation) Revise(PolicySet file, bool dryRun, ApplyReply reply)
    {
        lock (_oneApply)
        {
            (PolicySet running, uint generation, VmBindings bindings, Inventories found) = loop.Read(
                (fleet, _) => (fleet.Policies, fleet.Generation, fleet.Bindings, fleet.Inventories)
            );
            Revision revision = Revision.Of(running, file, time.GetUtcNow(), Guid.NewGuid);
            Rebinding rebinding = bindings.Apply(revision.Policies, found.Vms);
            IReadOnlyList<Problem> admission = loop.Read(
                (fleet, _) =>
                    fleet.Admit(revision.Policies, rebinding.Bindings, Traffic.HostsOfVms(fleet), time.GetUtcNow())
            );
            reply.Problems.AddRange(rebinding.Problems.Concat(admission).Select(Describe));
            reply.Accepted = !rebinding.IsRefused && admission.All(problem => problem.IsWarning);
            if (!dryRun && reply.Accepted && revision.Changes.Count + rebinding.Changes.Count > 0)
            {
                uint next = ++generation;
                Store(() => store.SavePolicies(next, revision.Policies, rebinding.Bindings));
                loop.Change(
                    (fleet, _) =>
                    {
                        fleet.SetPolicies(next, revision.Policies, rebinding.Bindings);
                        return true;
                    }
                );
            }

            return (revision, rebinding, generation);
        }
    }
}
