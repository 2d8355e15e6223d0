using System.Runtime.InteropServices;
using IOFlow.Policies.Language;

namespace IOFlow.Policies.Performance;

/// <summary>The flows that draw on one bucket in a round.</summary>
/// <param name="sites">How many have the bucket, if it is a ceiling.</param>
internal sealed class Draw(int sites = 0)
{
    private readonly int _sites = sites;

    public List<Claim> Claims { get; } = new(sites);

    /// <summary>What those that pay it, at sites in contact, have just been given.</summary>
    public Rates Given { get; private set; }

    /// <summary>Whether any of those has waited for it.</summary>
    public bool Waited { get; private set; }

    /// <summary>By bucket. This is a round's one pass over all flows, and quickest if they come site by site.</summary>
    public static Dictionary<ulong, Draw> Of(
        Plan plan,
        IReadOnlyList<(Site Site, ulong Queue, FlowDemand Demand)> flows,
        Func<Site, bool> isLost
    )
    {
        Dictionary<ulong, Draw> draws = [];
        (Site? Site, Dictionary<ulong, Slice>? Charged) last = default;
        foreach ((Site site, _, FlowDemand demand) in flows)
        {
            last = ReferenceEquals(site, last.Site) ? last : (site, isLost(site) ? null : plan.Sites[site].Buckets);
            foreach ((ulong bucket, double wait) in demand.BucketWaits)
            {
                Draw draw = CollectionsMarshal.GetValueRefOrAddDefault(draws, bucket, out _) ??= new(
                    plan.Ceilings.GetValueOrDefault(bucket)?.Sites.Count ?? 0
                );
                draw.Claims.Add(new Claim(site, demand.Unhindered(wait), demand.RequestSize));
                if (last.Charged is { } charged && (draw._sites == plan.Sites.Count || charged.ContainsKey(bucket)))
                {
                    (draw.Given, draw.Waited) = (draw.Given + demand.LatestRate, draw.Waited || wait > 0);
                }
            }
        }

        return draws;
    }
}
