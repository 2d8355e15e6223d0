using Grpc.Core;
using IOFlow.Controller.Access;
using IOFlow.Controller.Flows;
using IOFlow.Controller.Stages;
using IOFlow.Policies.Admission;
using IOFlow.Policies.Discovery;
using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;
using IOFlow.Protocol;
using IOFlow.Protocol.Admin;
using Microsoft.AspNetCore.Authorization;
using Calibration = IOFlow.Policies.Performance.Calibration;

namespace IOFlow.Controller.Api;

// The calls that tell the controller what its links and devices can do.
internal sealed partial class AdministrationService
{
    [Authorize(Roles = Roles.Reading)]
    public override Task<GetTopologyReply> GetTopology(GetTopologyRequest request, ServerCallContext context) =>
        Task.FromResult(loop.Read((fleet, now) => TopologyListing.Of(fleet, fleet.CurrentPlan(time.GetUtcNow()), now)));

    [Authorize(Roles = Roles.Reading)]
    public override Task<ExportReply> ExportTopology(ExportTopologyRequest request, ServerCallContext context)
    {
        lock (_oneApply)
        {
            editors.Topology.NoteExport(Who(context));
            return Task.FromResult(new ExportReply { Document = store.TopologyDocument() });
        }
    }

    public override Task<SetTopologyReply> SetTopology(SetTopologyRequest request, ServerCallContext context)
    {
        TopologyFile file = TopologyFile.Read(request.Document);
        SetTopologyReply reply = new()
        {
            Accepted = file.Topology is not null,
            Problems = { file.Problems.Select(Describe) },
        };
        if (file.Topology is not { } topology)
        {
            return Task.FromResult(reply);
        }

        (reply.Links, reply.Devices) = ((uint)topology.Links.Count, (uint)topology.Devices.Count);
        lock (_oneApply)
        {
            reply.Problems.AddRange(loop.Read((fleet, _) => WarningsFor(topology, fleet)));
            string stored = store.TopologyDocument();
            if (!request.DryRun && stored != request.Document)
            {
                if (!request.Force && editors.Topology.Conflict(Who(context)) is { } conflict)
                {
                    throw Authorship.Refusal(conflict);
                }

                string[] changes =
                [
                    .. LinesOnlyIn(stored, request.Document, '-'),
                    .. LinesOnlyIn(request.Document, stored, '+'),
                ];
                store.SaveTopology(request.Document, Who(context), Change(context, "topology", changes));
                editors.Topology.NoteChange(Who(context));
                loop.Change(fleet => fleet.SetTopology(topology));
            }
        }

        return Task.FromResult(reply);
    }

    public override async Task<SetCalibrationReply> SetCalibration(
        SetCalibrationRequest request,
        ServerCallContext context
    )
    {
        Calibration result = Messages.Of(request.Calibration ?? new());
        bool IsNamed(string name) => name.Equals(request.Share, StringComparison.OrdinalIgnoreCase);
        lock (_oneApply)
        {
            Share share = loop.Read((_, plan, _) => plan.Shares.FirstOrDefault(each => IsNamed(each.Name)))
                ?? throw Refusals.NotFound($"there is no share '{request.Share}'");
            string? refusal = CalibrationAdmission.Impossibility(result)
                ?? (
                    !request.Force && CalibrationAdmission.Doubt(result, share.Calibration) is { } doubt
                        ? $"{doubt} (--force takes it)"
                        : null
                );
            if (refusal is not null)
            {
                throw new IOFlowException($"the result is refused, and nothing has changed: {refusal}");
            }

            int normalization = loop.Read((fleet, _) => fleet.Policies.NormalizationBytes);
            string change =
                $"~ share {share.Name}: {share.Calibration?.Capacity(normalization).ToString() ?? "none"} -> {result.Capacity(normalization)}";
            store.SaveCalibration(share.Name, request.Calibration!, Change(context, "calibrate", change));
            loop.Change(fleet => fleet.SetCalibration(share.Name, result));
        }

        Rates measured = result.Capacity(loop.Read((fleet, _) => fleet.Policies.NormalizationBytes));
        return new SetCalibrationReply
        {
            Share = (await GetStatus(new(), context)).Shares.FirstOrDefault(each => IsNamed(each.Name)),
            MeasuredIops = measured.Iops,
            MeasuredBytesPerSecond = measured.BytesPerSecond,
            Calibration = request.Calibration,
        };
    }

    private static IEnumerable<string> LinesOnlyIn(string one, string other, char sign) =>
        one.Split('\n', StringSplitOptions.TrimEntries | StringSplitOptions.RemoveEmptyEntries)
            .Except(other.Split('\n', StringSplitOptions.TrimEntries))
            .Select(line => $"{sign} {line}");

    // The floors' lines are in another file.
    private FileProblem[] WarningsFor(Topology topology, Fleet fleet)
    {
        Plan plan = fleet.PlanFor(fleet.Policies, fleet.Bindings, time.GetUtcNow(), topology);
        PathAdmission admission = new(plan, Traffic.HostsOfVms(fleet));
        return
        [
            .. TopologyListing
                .Doubts(topology, plan)
                .Concat(admission.Problems(admission).Select(problem => problem with { Position = default }))
                .Select(Describe),
        ];
    }
}
