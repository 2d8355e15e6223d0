using IOFlow.Policies.DeviceTime;
using IOFlow.Policies.Performance;
using IOFlow.Protocol.Control;

namespace IOFlow.Controller.Stages;

/// <summary>Turns the work that stages report into samples for each device's learner. It remembers from round to round.</summary>
internal sealed class CostLearning
{
    /// <summary>Of an interval. One with more idle time teaches nothing.</summary>
    private const double Saturated = 0.95;
    private const double WholeWeight = 1024;

    private Dictionary<string, CostLearner> _learners = [];
    private Dictionary<Site, (Report Report, bool WasSaturated)> _seen = [];
    private Dictionary<Site, CostLearner> _bySite = [];
    private TimeSpan _now;

    /// <summary>Null for a site that prices requests as planned.</summary>
    public CostLearner? At(Plan plan, Site site) =>
        plan.Learners.GetValueOrDefault(site) is { } device ? _bySite.GetValueOrDefault(device.Sites[0]) : null;

    /// <param name="latestOf">Null for a site that is out of contact.</param>
    public void Follow(Plan plan, Func<Site, Report?> latestOf, TimeSpan now)
    {
        (Dictionary<string, CostLearner> learners, _learners, _bySite) = (_learners, [], []);
        (Dictionary<Site, (Report, bool)> seen, _seen) = (_seen, []);
        foreach (SharedDevice device in plan.Devices.Where(device => device.Model.Learned is not null))
        {
            string key = device.Sites.Min(site => plan.ScopeOf(Policies.Language.Currency.DeviceNanoseconds, site))!;
            CostLearner learner =
                _bySite[device.Sites[0]] =
                _learners[key] =
                    learners.GetValueOrDefault(key) is { } known && known.Assumed.IsWithin(0, device.Model.Learned)
                        ? known
                        : new CostLearner(
                            device.Model.Learned!,
                            plan.Sites[device.Sites[0]].Share.Calibration is not null
                        );
            List<(Report From, Report To)> intervals = [];
            foreach (Site site in device.Sites)
            {
                if (latestOf(site) is not { Work.Weights.Count: CostTable.RunStartIndex } to)
                {
                    continue;
                }

                (Report? from, bool wasSaturated) = seen.GetValueOrDefault(site);
                if (from is not null && from != to && from.FirstReportNs == to.FirstReportNs)
                {
                    intervals.Add((from, to));
                    wasSaturated = to.Work.SaturatedNs - from.Work.SaturatedNs >= Saturated * (to.TimeNs - from.TimeNs);
                }

                _seen[site] = (to, wasSaturated);
            }

            // Hosts do not report in step, so only the controller's clock spans all their intervals.
            double nanoseconds =
                device.Sites.Count > 1
                    ? (now - _now).TotalNanoseconds
                    : intervals.Sum(each => (double)(each.To.TimeNs - each.From.TimeNs));
            if (device.Sites.Any(site => _seen.GetValueOrDefault(site).WasSaturated))
            {
                Teach(learner, nanoseconds, intervals);
            }
        }

        _now = now;
    }

    private static void Teach(CostLearner learner, double nanoseconds, List<(Report From, Report To)> intervals)
    {
        double Count(Func<Work, ulong> counter) =>
            intervals.Sum(each =>
                (double)(counter(each.To.Work) - Math.Min(counter(each.From.Work), counter(each.To.Work)))
            );
        learner.Observe(
            new WorkSample(
                nanoseconds,
                [
                    .. Enumerable
                        .Range(0, CostTable.RunStartIndex)
                        .Select(entry => Count(work => work.Weights[entry]) / WholeWeight),
                    Count(work => work.RunStarts),
                ]
            ),
            Count(work => work.CacheHits)
        );
    }
}
