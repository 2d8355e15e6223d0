using IOFlow.Policies.Language;

namespace IOFlow.Policies.Performance;

// The part of a plan that gives each site its window, its costs and its default queue.
public sealed partial class Plan
{
    internal const int MinimumDepth = 4;

    private const int WindowsAtTheOtherStage = 8;
    private const int FlowDepth = 256;
    private static readonly TimeSpan HoldLimit = TimeSpan.FromSeconds(10);

    /// <summary>Warnings for each 'enforce' that names a stage which a share lacks.</summary>
    /// <param name="file">The file that the plan's policy set came from, for its line numbers.</param>
    public IEnumerable<Problem> UnmetPlacements(PolicySet file)
    {
        static Problem Warn(Position position, string what, Share share, Enforce where) =>
            new(
                position,
                $"share '{share.Name}' has no {where.ToString().ToLowerInvariant()} stage, so {what} is enforced at the stage that it has",
                IsWarning: true
            );
        Share[] staged =
        [
            .. Sites
                .Where(site => site.Key.Role is SiteRole.Client or SiteRole.Server)
                .Select(site => site.Value.Share)
                .DistinctBy(share => share.Name),
        ];
        bool Lacks(Share share, Enforce where) =>
            where != Enforce.Auto && !Placement.Has(share, where == Enforce.Client ? SiteRole.Client : SiteRole.Server);
        PoolTree tree = new(file.Policies);
        return
        [
            .. staged
                .Where(share => Lacks(share, share.Enforce))
                .Select(share => Warn(default, "its order", share, share.Enforce)),
            .. from policy in file.Policies
            where policy.Enforce != Enforce.Auto
            from share in staged
            where
                Lacks(share, policy.Enforce)
                && tree.Subtree(policy)
                    .SelectMany(each => each.Claims)
                    .Any(selector => selector.MatchesShare(share.Name, share.Path))
            select Warn(policy.Position, $"'{policy.Name}'", share, policy.Enforce),
        ];
    }

    // One name can stand for shares on several servers, and those are not one device.
    private IEnumerable<SharedDevice> FindDevices() =>
        from site in _schedulers
        let device = Storage.DeviceOf(Sites[site].Share)
        group site by (
            site.Role == SiteRole.Client ? Placement.LeaderOf(device) : device,
            site.Role == SiteRole.Client || device.Shares.Count > 1 ? null : site
        ) into sites
        let threshold = sites.Min(site => Sites[site].Share.Threshold)
        where threshold is not null || sites.Any(_ordered.Contains)
        select new SharedDevice([.. sites], ModelOf(sites), threshold);

    private static QueueService BestEffort() =>
        new(default, WeightOf(Policy.DefaultWeight), Policy.NormalPriority, QueueSize, []);

    private static void AddDefaults(SitePlan plan, string[] known)
    {
        foreach (string vm in known.Append(""))
        {
            AddRule(plan, Rule.Everything with { Rank = ulong.MaxValue, Target = SitePlan.DefaultQueue, Vm = vm });
        }

        plan.Queues[SitePlan.DefaultQueue] = BestEffort();
    }

    private void Finish(Site site, SitePlan plan, HashSet<string> orderedShares)
    {
        // A stage takes an identity that any rule names as resolved, and asks about the rest. A declared uid is not
        // resolved for 'users' until its account's name is known. Windows accounts are too many to ask about.
        bool asks = site.Role != SiteRole.Guest && (Users.IsOpenEnded || Vms.IsOpenEnded || Routes.Reaches(site));
        IEnumerable<string> known = Users
            .All.Where(account => !Identity.IsSid(account))
            .Concat(Vms.All.Where(vm => !(Users.IsOpenEnded && Identity.IsAccount(vm))));
        IEnumerable<string> unnamed = asks ? known.Except(plan.Rules.Values.Select(rule => rule.Vm)) : [];
        AddDefaults(plan, [.. unnamed]);

        // A window costs a deep device some throughput, so there is one only where a policy asks for an order.
        DeviceModel model = Learners.GetValueOrDefault(site)?.Model ?? new(plan.Share, Set.NormalizationBytes);

        // Without one at the client too, an urgent request would wait for SMB credits behind all the host's others.
        int windows =
            _ordered.Contains(site) ? 1
            : plan.Queues.Values.Any(queue => queue.Priority != Policy.NormalPriority || queue.Slack is not null)
                ? WindowsAtTheOtherStage
            : Placement.IsBeforeABottleneck(site) && orderedShares.Contains(plan.Share.Name) ? WindowsAtTheOtherStage
            : 0;
        plan.Settings = new DeviceSettings(
            model,
            model.Window * windows,
            MinimumDepth * Math.Max(1, windows),
            model.Parallelism * windows,
            FlowDepth,
            HoldLimit,
            _divided.Contains(site),
            asks,
            Placement.HasServerBelow(site)
        )
        {
            HasTurns = model.Learned is not null && _schedulers.Contains(site),
            OnlyObserves = Set.OnlyObserves,
        };
    }
}
