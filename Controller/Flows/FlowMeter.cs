using IOFlow.Policies.Language;
using IOFlow.Policies.Latency;
using IOFlow.Policies.Performance;
using IOFlow.Protocol.Control;

namespace IOFlow.Controller.Flows;

/// <summary>One flow at one site: its demand from every report, and its figures for people from the full ones.</summary>
internal sealed class FlowMeter
{
    private const int SamplesShown = 3;

    /// <summary>What the hold limit ends comes in waves, one limit apart, and a status must last in between.</summary>
    private const ulong WaveNs = 12_000_000_000;

    private readonly Queue<(FlowCounters Counters, ulong TimeNs)> _fullReports = [];
    private ulong _timeNs;
    private ulong? _forcedAtNs;
    private ulong? _scanFailedAtNs;

    public FlowMeter(FlowCounters start, ulong timeNs)
    {
        (Counters, _timeNs, ReportedAtNs) = (start, timeNs, timeNs);
        _fullReports.Enqueue((start, timeNs));
    }

    public FlowCounters Counters { get; private set; }

    public FlowDemand Demand { get; } = new();

    public FlowHistory History { get; } = new();

    /// <summary>For <see cref="Stages.Credibility"/>, which numbers its plans from 1. It lasts while the queue, VM and buckets do.</summary>
    public (int Plan, ulong? Queue) Verdict { get; set; }

    public ulong ReportedAtNs { get; private set; }

    public bool WasForcedRecently => _timeNs - _forcedAtNs < WaveNs;

    public bool HasFailedScansRecently => _timeNs - _scanFailedAtNs < WaveNs;

    /// <summary>The last two seconds or so.</summary>
    public FlowInterval Recent => new(_fullReports.First(), _fullReports.Last());

    /// <param name="reported">Null if the flow has not changed.</param>
    public void Take(FlowCounters? reported, ulong timeNs, bool full)
    {
        if (timeNs == _timeNs)
        {
            return;
        }

        FlowCounters latest = reported ?? Counters;
        if (
            (latest.Queue, latest.Vm) != (Counters.Queue, Counters.Vm)
            || !latest.BucketWaitNs.Keys.SequenceEqual(Demand.Buckets)
        )
        {
            Verdict = default;
        }

        FlowInterval since = new((Counters, _timeNs), (latest, timeNs));
        Demand.Observe(
            since.Seconds,
            new Rates(
                since.Count(flow => flow.NormalizedIos),
                since.Count(flow => flow.Bytes),
                since.Count(flow => flow.DeviceNs)
            ),
            since.Requests,
            reported?.Held ?? 0,
            since.BucketWaits,
            since.WindowWait,
            reported?.InFlight ?? 0
        );
        double written = since.Count(flow => flow.WrittenBytes);
        History.Observe(
            since.Seconds,
            (since.Count(flow => flow.Reads), Math.Max(0, since.Count(flow => flow.Bytes) - written)),
            (since.Count(flow => flow.Writes), written),
            since.Count(flow => flow.Late)
        );
        Demand.LatencySeconds = since.WeightedLatencySeconds ?? Demand.LatencySeconds;
        Demand.RequestNanoseconds =
            since.Requests > 0 && since.Count(flow => flow.DeviceNs) is > 0 and var time
                ? time / since.Requests
                : Demand.RequestNanoseconds;
        _forcedAtNs = since.Count(flow => flow.Forced) > 0 ? timeNs : _forcedAtNs;
        _scanFailedAtNs = since.Count(flow => flow.FailedScans) > 0 ? timeNs : _scanFailedAtNs;
        (Counters, _timeNs, ReportedAtNs) = (latest, timeNs, reported is null ? ReportedAtNs : timeNs);
        if (full)
        {
            _fullReports.Enqueue((reported ?? _fullReports.Last().Counters, timeNs));
            if (_fullReports.Count > SamplesShown)
            {
                _fullReports.Dequeue();
            }
        }
    }
}
