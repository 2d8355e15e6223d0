using IOFlow.Protocol;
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

        FlowSample before = new();
        foreach (FlowCounters flow in report.Flows)
        {
            MeterOf(flow, report)?.Take(flow, report.TimeNs, report.WithHistograms, before);
        }

        foreach ((ulong id, FlowMeter meter) in _flows)
        {
            meter.Take(reported: null, report.TimeNs, report.WithHistograms, before);
            if (report.TimeNs - meter.ReportedAtNs > MemoryNs)
            {
                _flows.Remove(id);
            }
        }

        report.Flows.Clear();
        Latest = report;
    }

    /// <summary>Null for a flow that has long been idle.</summary>
    private FlowMeter? MeterOf(FlowCounters flow, Report report)
    {
        // A device that is made again uses the same ids for other flows. Within one report, the first counts.
        FlowMeter? known = _flows.GetValueOrDefault(flow.Id);
        if (known?.Counters.CreatedNs == flow.CreatedNs || known?.ReportedAtNs == report.TimeNs)
        {
            return known;
        }

        // Of a flow that was there before, the first report is only a starting point.
        bool isNew = Latest.TimeNs != 0 && report.TimeNs - Math.Min(flow.CreatedNs, report.TimeNs) < MemoryNs;
        return report.Complete && Latest.TimeNs != 0 && !isNew && flow.Held + flow.InFlight == 0
            ? known
            : _flows[flow.Id] = isNew
                ? new FlowMeter(new FlowCounters(), Latest.TimeNs)
                : new FlowMeter(flow, report.TimeNs);
    }
}
