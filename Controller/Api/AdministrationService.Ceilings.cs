using Grpc.Core;
using IOFlow.Controller.Store;
using IOFlow.Policies.Language;
using IOFlow.Protocol.Admin;

namespace IOFlow.Controller.Api;

// The change of one ceiling, which need not read, check, store or plan the whole policy set.
internal sealed partial class AdministrationService
{
    public override async Task<ApplyReply> SetCeiling(SetCeilingRequest request, ServerCallContext context)
    {
        ApplyReply reply = new();
        while (Amend(request, context, reply) is { } whole)
        {
            try
            {
                return await ApplyAsync(whole, "edit", context);
            }
            catch (RpcException error)
                when (error.StatusCode == StatusCode.Aborted && Running(reader: null).Item2 != whole.IfGeneration)
            {
                // Another change came in between, and this one goes on top of it.
            }
        }

        if (reply.Accepted)
        {
            await AwaitStagesAsync(reply, request.TimeoutMs, context);
        }

        return reply;
    }

    /// <summary>Returns a request for the whole set if the change needs one. Otherwise the reply has the outcome.</summary>
    private ApplyRequest? Amend(SetCeilingRequest request, ServerCallContext context, ApplyReply reply)
    {
        lock (_oneApply)
        {
            (PolicySet running, uint generation) = Running(reader: null);
            Policy policy = running.Policies.FirstOrDefault(each =>
                each.Name.Equals(request.Policy, StringComparison.OrdinalIgnoreCase)
            ) ?? throw Refusals.NotFound($"there is no policy '{request.Policy}'; see 'ioflow export'");
            (CeilingChange? ceiling, IEnumerable<Problem> errors) =
                request.Max.Count > 0
                    ? CeilingChange.Of(running, policy, request.Max)
                    : (null, [new Problem(default, "no rate is given; 0 is no ceiling")]);
            reply.Problems.AddRange(errors.Select(Describe));
            if (ceiling is null)
            {
                return null;
            }

            if (
                request.DryRun
                || !ceiling.IsPlain
                || ceiling.After.Max == policy.Max
                || !ControllerStore.MayAmend(generation + 1)
            )
            {
                return new ApplyRequest
                {
                    Document = PolicyDocument.ToCompactJson(ceiling.Set),
                    DryRun = request.DryRun,
                    TimeoutMs = request.TimeoutMs,
                    IfGeneration = generation,
                    IsEdit = true,
                };
            }

            reply.Changes.AddRange(ceiling.Lines);
            HistoryEntry change = Change(context, "edit", [.. reply.Changes]);
            (reply.Accepted, reply.Generation, change.Generation) = (true, generation + 1, generation + 1);
            string author = Authorship.OfEdit(Who(context));
            store.SaveCeiling(ceiling, author, change);
            editors.Policies.NoteChange(author);
            loop.Change(
                (fleet, now) =>
                {
                    ledger.NoteAmendment(policy, fleet, time.GetUtcNow(), now);
                    reply.Problems.AddRange(Inertness(fleet, running).Select(Describe));
                    return fleet.Amend(ceiling, time.GetUtcNow(), now);
                }
            );
            return null;
        }
    }
}
