using Grpc.Core;
using IOFlow.Controller.Access;
using IOFlow.Controller.Flows;
using IOFlow.Controller.Stages;
using IOFlow.Controller.Store;
using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;
using IOFlow.Protocol.Admin;
using Microsoft.AspNetCore.Authorization;

namespace IOFlow.Controller.Api;

// The calls that change the policy set, or read it.
internal sealed partial class AdministrationService
{
    private const int MostHistoryAtOnce = 1000;

    public override Task<ApplyReply> Apply(ApplyRequest request, ServerCallContext context) =>
        ApplyAsync(request, request.IsEdit ? "edit" : "apply", context);

    public override Task<ApplyReply> Rollback(RollbackRequest request, ServerCallContext context)
    {
        uint current = loop.Read((fleet, _) => fleet.Generation);
        uint wanted = request.HasGeneration ? request.Generation : Math.Max(1, current) - 1;
        PolicySet earlier = Earlier(wanted);

        // Temporary caps answer the present: those in force stay, and those that have been ended do not come back.
        earlier = earlier with { Caps = [.. earlier.Caps.Where(cap => cap.Expires is null)] };
        return ApplyAsync(
            new ApplyRequest
            {
                Document = PolicyDocument.ToYaml(earlier),
                DryRun = request.DryRun,
                TimeoutMs = request.TimeoutMs,
                IfGeneration = current,
                IsEdit = true,
            },
            "rollback",
            context
        );
    }

    [Authorize(Roles = Roles.Reading)]
    public override Task<ExportReply> Export(ExportRequest request, ServerCallContext context)
    {
        (PolicySet policies, uint generation) = request.HasGeneration
            ? (Earlier(request.Generation), request.Generation)
            : Running(request.Peek ? null : Who(context));
        return Task.FromResult(
            new ExportReply
            {
                Document = request.Json ? $"{PolicyDocument.ToJson(policies)}\n" : PolicyDocument.ToYaml(policies),
                Generation = generation,
            }
        );
    }

    [Authorize(Roles = Roles.Reading)]
    public override Task<ListHistoryReply> ListHistory(ListHistoryRequest request, ServerCallContext context) =>
        Task.FromResult(
            new ListHistoryReply
            {
                Entries =
                {
                    store.History(
                        request.Before == 0 ? long.MaxValue : request.Before,
                        request.Limit is 0 or > MostHistoryAtOnce ? MostHistoryAtOnce : (int)request.Limit
                    ),
                },
            }
        );

    private static IEnumerable<Problem> Inertness(Fleet fleet, PolicySet file) =>
        fleet
            .Stages.Where(stage => stage.Registration.Bypassed)
            .Select(stage => $"the bypass is on at {stage.Registration.Host}, which enforces nothing until it is off")
            .Distinct()
            .Concat(file.OnlyObserves ? ["the mode is 'observe': nothing is held, marked or scanned"] : [])
            .Select(message => new Problem(default, message, IsWarning: true));

    private (PolicySet, uint) Running(string? reader)
    {
        lock (_oneApply)
        {
            if (reader is not null)
            {
                editors.Policies.NoteExport(reader);
            }

            return loop.Read((fleet, _) => (fleet.Policies, fleet.Generation));
        }
    }

    private PolicySet Earlier(uint generation) =>
        store.Policies(generation)
        ?? throw Refusals.NotFound(
            $"generation {generation} is not kept; 'ioflow history' lists them, and the last {ControllerStore.MostGenerations} are"
        );

    private async Task<ApplyReply> ApplyAsync(ApplyRequest request, string action, ServerCallContext context)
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

        (Revision revision, Rebinding rebinding) = Revise(file.Policies, request, action, context, reply);
        if (!reply.Accepted)
        {
            return reply;
        }

        DateTimeOffset now = time.GetUtcNow();
        await AwaitStagesAsync(reply, request.DryRun ? null : request.TimeoutMs, context);
        return loop.Read(
            (fleet, _) =>
            {
                Plan plan = request.DryRun
                    ? fleet.PlanFor(revision.Policies, rebinding.Bindings, now)
                    : fleet.CurrentPlan(now);
                IEnumerable<Problem> unmatched = plan.UnmatchedSelectors(file.Policies)
                    .Concat(plan.Paths.Unprobed(file.Policies))
                    .Concat(plan.Paths.Unmarked(file.Policies))
                    .Concat(plan.UnmetPlacements(file.Policies))
                    .Concat(Inertness(fleet, file.Policies));
                reply.Problems.AddRange(revision.Warnings.Concat(unmatched).Select(Describe));
                return reply;
            }
        );
    }

    /// <summary>Fills in which stages have the reply's generation.</summary>
    /// <param name="timeoutMs">Null for a dry run.</param>
    private async Task AwaitStagesAsync(ApplyReply reply, uint? timeoutMs, ServerCallContext context)
    {
        bool HasIt(Stage stage) => stage.Generation >= reply.Generation;
        await loop.WaitAsync(
            fleet => fleet.Stages.All(HasIt),
            TimeSpan.FromMilliseconds(Math.Min(timeoutMs ?? 0, int.MaxValue)),
            context.CancellationToken
        );
        reply.StagesInForce = loop.Read(
            (fleet, now) =>
            {
                reply.Pending.AddRange(
                    from stage in fleet.Stages
                    where timeoutMs is not null && !HasIt(stage)
                    select StatusListing.Of(stage, fleet, fleet.CurrentPlan(time.GetUtcNow()), now)
                );
                return (uint)fleet.Stages.Count(HasIt);
            }
        );
    }

    // The set is stored before any stage hears of it, so a crash cannot leave stages ahead of the database.
    private (Revision, Rebinding) Revise(
        PolicySet file,
        ApplyRequest request,
        string action,
        ServerCallContext context,
        ApplyReply reply
    )
    {
        lock (_oneApply)
        {
            (PolicySet running, uint generation, VmBindings bindings, Inventories found, bool isAwaited) = loop.Read(
                (fleet, _) =>
                    (
                        fleet.Policies,
                        fleet.Generation,
                        fleet.Bindings,
                        fleet.Inventories,
                        fleet.Stages.Any(fleet.LeavesAlone)
                    )
            );
            if (request.HasIfGeneration && request.IfGeneration != generation)
            {
                throw Authorship.Refusal(
                    $"generation {generation} is in force, and not {request.IfGeneration}; see 'ioflow history'"
                );
            }

            Revision revision = Revision.Of(running, file, time.GetUtcNow(), Guid.NewGuid);
            Rebinding rebinding = bindings.Apply(revision.Policies, found.Vms);
            IReadOnlyList<Problem> admission = loop.Read(
                (fleet, _) =>
                    fleet.Admit(
                        revision.Policies,
                        rebinding.Bindings,
                        new(() => Traffic.HostsOfVms(fleet)),
                        time.GetUtcNow()
                    )
            );
            reply.Problems.AddRange(rebinding.Problems.Concat(admission).Select(Describe));
            reply.Accepted = !rebinding.IsRefused && admission.All(problem => problem.IsWarning);
            if (!reply.Accepted)
            {
                return (revision, rebinding);
            }

            reply.Generation = generation;
            reply.Changes.AddRange(revision.Changes.Concat(rebinding.Changes));
            if (reply.Changes.Count == 0 && !isAwaited)
            {
                store.CheckLead();
                return (revision, rebinding);
            }

            string? conflict =
                request.Force || request.HasIfGeneration ? null : editors.Policies.Conflict(Who(context));
            if (request.DryRun)
            {
                reply.Problems.AddRange(
                    conflict is null ? [] : [Describe(new Problem(default, conflict, IsWarning: true))]
                );
                return (revision, rebinding);
            }

            string author = request.IsEdit ? Authorship.OfEdit(Who(context)) : Who(context);
            HistoryEntry change = conflict is null
                ? Change(context, action, [.. reply.Changes])
                : throw Authorship.Refusal(conflict);
            reply.Generation = change.Generation = generation + 1;
            store.SavePolicies(revision.Policies, rebinding.Bindings, author, change, revision.News);
            editors.Policies.NoteChange(author);
            loop.Change(fleet => fleet.SetPolicies(change.Generation, revision.Policies, rebinding.Bindings));
            return (revision, rebinding);
        }
    }
}
