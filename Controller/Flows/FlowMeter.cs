using IOFlow.Policies.Language;
using IOFlow.Policies.Latency;
using IOFlow.Policies.Performance;
using IOFlow.Protocol;
using IOFlow.Protocol.Control;

namespace IOFlow.Controller.Flows;

/// <summary>One flow at one site: its demand from every report, and its figures for people from the full ones.</summary>
internal sealed class FlowMeter
{
    private const int SamplesShown = 3;

    /// <summary>What the hold limit ends comes in waves, one limit apart, and a status must last in between.</summary>
    private const ulong WaveNs = 12_000_000_000;

    private readonly Queue<(FlowSample Counters, ulong TimeNs)> _fullReports = new(SamplesShown);
    private (FlowSample Counters, ulong TimeNs) _lastFull;
    private ulong _timeNs;
    private ulong? _forcedAtNs;
    private ulong? _scanFailedAtNs;

    public FlowMeter(FlowCounters start, ulong timeNs)
    {
        (_timeNs, ReportedAtNs) = (timeNs, timeNs);
        Counters.Take(start, withBins: false);
        KeepFull(start);
    }

    /// <summary>As last reported, less the histograms' bins.</summary>
    public FlowSample Counters { get; } = new();

    public FlowDemand Demand { get; } = new();

    public FlowHistory History { get; } = new();

    /// <summary>For <see cref="Stages.Credibility"/>, which numbers its plans from 1. It lasts while the queue, VM and buckets do.</summary>
    public (int Plan, ulong? Queue) Verdict { get; set; }

    public ulong ReportedAtNs { get; private set; }

    public bool WasForcedRecently => _timeNs - _forcedAtNs < WaveNs;

    public bool HasFailedScansRecently => _timeNs - _scanFailedAtNs < WaveNs;

    /// <summary>The last two seconds or so.</summary>
    public FlowInterval Recent => new(_fullReports.Peek(), _lastFull);

    /// <param name="reported">Null if the flow has not changed.</param>
    /// <param name="before">Room for the counters as they were, which all flows can share.</param>
    public void Take(FlowCounters? reported, ulong timeNs, bool full, FlowSample before)
    {
        if (timeNs == _timeNs)
        {
            return;
        }

        before.Take(Counters);
        if (reported is not null)
        {
            Counters.Take(reported, withBins: false);
        }

        FlowInterval since = new((before, _timeNs), (Counters, timeNs));
        KeyValuePair<ulong, double>[] waits = since.BucketWaits;
        if ((before.Queue, before.Vm) != (Counters.Queue, Counters.Vm) || !Demand.HasBucketsOf(waits))
        {
            Verdict = default;
        }

        Demand.Observe(
            since.Seconds,
            new Rates(
                since.Count(flow => flow.NormalizedIos),
                since.Count(flow => flow.Bytes),
                since.Count(flow => flow.DeviceNs)
            ),
            since.Requests,
            reported?.Held ?? 0,
            waits,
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
        (_timeNs, ReportedAtNs) = (timeNs, reported is null ? ReportedAtNs : timeNs);
        if (full)
        {
            KeepFull(reported);
        }
    }

    private void KeepFull(FlowCounters? reported)
    {
        FlowSample sample = _fullReports.Count == SamplesShown ? _fullReports.Dequeue().Counters : new();
        if (reported is null)
        {
            sample.Take(_lastFull.Counters);
        }
        else
        {
            sample.Take(reported, withBins: true);
        }

        _fullReports.Enqueue(_lastFull = (sample, _timeNs));
    }
}
