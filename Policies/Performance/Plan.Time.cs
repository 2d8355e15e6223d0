using IOFlow.Policies.DeviceTime;
using IOFlow.Policies.Discovery;
using IOFlow.Policies.Language;

namespace IOFlow.Policies.Performance;

// The part of a plan for floors and ceilings in device time. Each device has the whole of them, at the sites that order it.
public sealed partial class Plan
{
    private readonly HashSet<Site> _timed = [];
    private readonly Dictionary<ulong, (string Name, Rates Total, HashSet<Site> Sites)> _timeCeilings = [];

    /// <summary>The sites that price requests by learned costs, each with the device that they are learned at.</summary>
    public Dictionary<Site, SharedDevice> Learners { get; } = [];

    /// <summary>The same for the sites among which one budget in this currency is divided.</summary>
    public string ScopeOf(Currency currency, Site site) =>
        currency != Currency.DeviceNanoseconds
            ? ""
            : $"{(site.Role == SiteRole.Client ? "" : site.Host)}\n{Storage.DeviceOf(Sites[site].Share).Name}";

    private ulong[] AddTimeBuckets(Site site, Policy policy, Target target, Rate floor)
    {
        if (floor.Currency == Currency.DeviceNanoseconds && _schedulers.Contains(site))
        {
            Time(site);
        }

        return policy is { Parent: null, Max.DeviceNanoseconds: 0 } ? [] : TimeBucketsOf(site, policy, target);
    }

    private ulong[] TimeBucketsOf(Site site, Policy policy, Target target) =>
        [
            .. Tree.PathOf(policy)
                .Select(each =>
                    Tree.IsPool(each)
                        ? TimeBucket(site, BucketOf(each), "max", each.Max, $" of {each.Name}")
                        : TimeBucket(site, target.Id, "max", each.Max)
                )
                .OfType<ulong>(),
        ];

    private ulong? TimeBucket(Site site, ulong owner, string kind, Rates max, string whose = "")
    {
        if (max.DeviceNanoseconds == 0 || !_schedulers.Contains(site))
        {
            return null;
        }

        Rates total = new(0, 0, max.DeviceNanoseconds);
        ulong id = Hash($"{owner} {ScopeOf(Currency.DeviceNanoseconds, site)} time");
        _timeCeilings.TryAdd(id, ($"{kind} {total}{whose}", total, []));
        _timeCeilings[id].Sites.Add(site);
        Time(site);
        return id;
    }

    private void Time(Site site)
    {
        _timed.Add(site);
        _ordered.Add(site);
    }

    private void AddTimeCeilings()
    {
        foreach ((ulong id, (string name, Rates total, HashSet<Site> sites)) in _timeCeilings)
        {
            AddCeiling(new Budget(id, name, total, [.. sites]));
        }
    }

    private DeviceModel ModelOf(IEnumerable<Site> sites)
    {
        DeviceModel model = new(Sites[sites.First()].Share, Set.NormalizationBytes);
        return sites.Any(_timed.Contains) ? model with { Learned = CostTable.AssumedFor(model) } : model;
    }

    private void FindFollowers()
    {
        Dictionary<StorageDevice, SharedDevice> learning = [];
        foreach (SharedDevice device in Devices.Where(device => device.Model.Learned is not null))
        {
            _divided.UnionWith(device.Sites);
            foreach (Site site in device.Sites)
            {
                Learners[site] = learning[Storage.DeviceOf(Sites[site].Share)] = device;
            }
        }

        foreach (Site site in learning.Count > 0 ? _resolution.Shares.Keys.Except(_schedulers) : [])
        {
            if (learning.GetValueOrDefault(Storage.DeviceOf(Sites[site].Share)) is { } device)
            {
                Learners[site] = device;
            }
        }
    }
}
