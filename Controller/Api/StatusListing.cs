using IOFlow.Controller.Stages;
using IOFlow.Policies.Admission;
using IOFlow.Policies.DeviceTime;
using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;
using IOFlow.Protocol;
using IOFlow.Protocol.Admin;
using IOFlow.Protocol.Control;

namespace IOFlow.Controller.Api;

/// <summary>The fleet as <c>ioflow status</c> shows it.</summary>
internal static class StatusListing
{
    private static readonly string[] CostKinds = ["random-read", "random-write", "sequential-read", "sequential-write"];

    public static GetStatusReply Of(Fleet fleet, Plan plan, TimeSpan now)
    {
        FloorAdmission admission = new(fleet.Policies, plan.CopiesOf);
        ILookup<string, Site> sites = plan
            .Sites.Where(site => site.Key.Role != SiteRole.Network)
            .ToLookup(site => site.Value.Share.Name, site => site.Key, StringComparer.OrdinalIgnoreCase);
        return new()
        {
            Version = Product.Version,
            Mode = fleet.Policies.OnlyObserves ? "observe" : "enforce",
            Generation = fleet.Generation,
            Policies = (uint)fleet.Policies.Policies.Count,
            Caps = (uint)plan.Caps,
            Stages =
            {
                fleet
                    .Stages.Select(stage => Of(stage, fleet, plan, now))
                    .OrderBy(stage => $"{stage.Host}:{stage.Stage}", StringComparer.Ordinal),
            },
            Shares =
            {
                plan.Shares.Select(share =>
                    Of(
                        share,
                        admission,
                        plan,
                        sites[share.Name],
                        sites[share.Name]
                            .Select(site => fleet.Costs.At(plan, site))
                            .FirstOrDefault(learner => learner is not null)
                    )
                ),
            },
        };
    }

    public static StageStatus Of(Stage stage, Fleet fleet, Plan plan, TimeSpan now)
    {
        string error = Needs.Unmet(stage, plan).FirstOrDefault()?.Message ?? stage.Error;
        Report[] reports = [.. stage.Flows.Values.Select(table => table.Latest)];
        return new StageStatus
        {
            Host = stage.Registration.Host,
            Stage = stage.Registration.Stage,
            Role = stage.RoleName,
            Shares = { stage.Registration.Devices.Select(device => device.Share) },
            Status =
                stage.IsLost(now) ? Statuses.LostCommunication
                : stage.Registration.Bypassed ? Statuses.Bypassed
                : error.Length > 0 ? Statuses.Refused
                : fleet.LeavesAlone(stage) ? Statuses.OwnRules
                : stage.Generation != fleet.Generation ? Statuses.Updating
                : Statuses.Ok,
            Error = error,
            SlaveVersion = stage.Registration.SlaveVersion,
            StageVersion = stage.Registration.StageVersion,
            Features = { stage.Registration.Features },
            Scanners = { stage.Registration.Scanners },
            Generation = stage.Generation ?? 0,
            Rules = (uint)reports.Sum(report => report.Rules),
            HeldNow = (uint)reports.Sum(report => report.Held),
            InFlightNow = (uint)reports.Sum(report => report.InFlight),
            Bypassed =
            {
                reports
                    .SelectMany(report => report.Bypassed)
                    .GroupBy(count => count.Key)
                    .ToDictionary(reason => reason.Key, reason => reason.Sum(count => (double)count.Value)),
            },
        };
    }

    private static LearnedCosts Of(CostLearner learner) =>
        new()
        {
            SaturatedSeconds = Math.Round(learner.SaturatedSeconds, 1),
            Costs =
            {
                learner.Table.Entries.Select(
                    (cost, entry) =>
                        new LearnedCost
                        {
                            Kind = entry == CostTable.RunStartIndex ? "run-start" : CostKinds[entry % CostTable.Kinds],
                            Size = (uint)CostTable.Sizes.ElementAtOrDefault(entry / CostTable.Kinds),
                            DeviceMs = Math.Round(cost / 1e6, 6),
                            Error = Math.Round(learner.Errors[entry], 3),
                        }
                ),
            },
        };

    private static ShareStatus Of(
        Share share,
        FloorAdmission admission,
        Plan plan,
        IEnumerable<Site> sites,
        CostLearner? learner
    ) =>
        new()
        {
            Name = share.Name,
            CapacityIops = share.Capacity.Iops,
            CapacityBytesPerSecond = share.Capacity.BytesPerSecond,
            FloorsVerified = admission.IsVerified(plan.Storage.DeviceOf(share).Shares),
            Reserved = admission.Reserved(plan.Storage.DeviceOf(share).Shares),
            Learned = learner is null ? null : Of(learner),
            Calibrated = share.Calibration is not null,
            Locations =
            {
                sites
                    .OrderBy(site => site.Role == SiteRole.Client)
                    .DistinctBy(site => site.Host)
                    .ToDictionary(site => site.Host, site => site.Location),
            },
        };
}
