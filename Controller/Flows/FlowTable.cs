using IOFlow.Protocol.Control;

namespace IOFlow.Controller.Flows;

/// <summary>The flows of one site that have been active in the last minute. Times are the stage's own.</summary>
internal sealed class FlowTable
{
    private const ulong MemoryNs = 60_000_000_000;

    private readonly Dictionary<ulong, FlowMeter> _flows = [];

    public Dictionary<ulong, FlowMeter>.ValueCollection Flows => _flows.Values;

    /// <summary>The latest report, for its figures about the whole device.</summary>
    public Report Latest { get; private set; } = new();

    public int Count => _flows.Count;

    /// <summary>How many flows the report would add, at most.</summary>
    public int CountNew(Report report) => report.Flows.Count(flow => !_flows.ContainsKey(flow.Id));

    public void Take(Report report)
    {
        if (report.TimeNs <= Latest.TimeNs)
        {
            return;
        }

        Dictionary<ulong, FlowCounters> reported = report
            .Flows.DistinctBy(flow => flow.Id)
            .ToDictionary(flow => flow.Id);
        foreach (FlowCounters flow in reported.Values.Where(IsUnknown))
        {
            // Of a flow that was there before, the first report is only a starting point.
            bool isNew = Latest.TimeNs != 0 && report.TimeNs - Math.Min(flow.CreatedNs, report.TimeNs) < MemoryNs;
            if (report.Complete && Latest.TimeNs != 0 && !isNew && flow.Held + flow.InFlight == 0)
            {
                continue;
            }

            _flows[flow.Id] = isNew
                ? new FlowMeter(new FlowCounters(), Latest.TimeNs)
                : new FlowMeter(flow, report.TimeNs);
        }

        foreach ((ulong id, FlowMeter meter) in _flows)
        {
            meter.Take(reported.GetValueOrDefault(id), report.TimeNs, report.WithHistograms);
            if (report.TimeNs - meter.ReportedAtNs > MemoryNs)
            {
                _flows.Remove(id);
            }
        }

        report.Flows.Clear();
        Latest = report;
    }

    // A device that is made again uses the same ids for other flows.
    private bool IsUnknown(FlowCounters flow) =>
        _flows.GetValueOrDefault(flow.Id)?.Counters.CreatedNs != flow.CreatedNs;
}
