using IOFlow.Simulator.Language;

namespace IOFlow.Simulator.Models;

/// <summary>One workload on one disk. Each start repeats the same requests, so that phases can be compared.</summary>
/// <param name="trace">This disk's part of the workload's trace.</param>
internal sealed class Load(
    WorkloadSpec spec,
    VirtualDisk disk,
    TraceRecord[]? trace,
    Func<Dice> newDice,
    VirtualClock clock,
    RequestPool requests
) : ILoad
{
    private Action<Request>? _done;
    private Dice _dice = null!;
    private int _run;
    private bool _busy;
    private int _outstanding;
    private long _position;

    public void Start()
    {
        Stop();
        _dice = newDice();

        // Sequential streams do not all start at one place.
        _position = trace is null ? _dice.Below(spec.Span / spec.Sizes[0]) * spec.Sizes[0] : 0;
        _busy = spec.Duty is not { } duty || _dice.Fraction() < duty.Busy / (duty.Busy + duty.Idle);
        if (spec.Duty is not null)
        {
            Alternate();
        }

        if (spec.Outstanding > 0)
        {
            Fill();
        }
        else if (trace is null)
        {
            Arrive();
        }
        else
        {
            Replay(clock.NowNs);
        }
    }

    public void Stop() => (_run, _busy) = (_run + 1, false);

    private bool HasMore => trace is null || (trace.Length > 0 && (spec.Repeat || _position < trace.Length));

    private void Later(double delayNs, Action action)
    {
        int run = _run;
        clock.At(clock.NowNs + (long)Math.Clamp(Math.Round(delayNs), 0, ScenarioLimits.Duration.Ns()), () =>
        {
            if (run == _run)
            {
                action();
            }
        });
    }

    private void Alternate() => Later(_dice.Exponential((_busy ? spec.Duty!.Busy : spec.Duty!.Idle).Ns()), () =>
        {
            _busy = !_busy;
            Fill();
            Alternate();
        });

    private void Fill()
    {
        while (_busy && _outstanding < spec.Outstanding && HasMore)
        {
            Issue();
        }
    }

    private void Arrive() => Later(_dice.Exponential(1e9 * spec.Burst / spec.RequestsPerSecond), () =>
        {
            for (int left = _busy ? _dice.Geometric(spec.Burst) : 0; left > 0; left--)
            {
                Issue();
            }

            Arrive();
        });

    private void Replay(long startNs)
    {
        if (HasMore)
        {
            (long lap, long index) = Math.DivRem(_position, trace!.Length);
            Later(((double)lap * spec.Trace!.PeriodNs) + trace[index].TimeNs - (clock.NowNs - startNs), () =>
            {
                Issue();
                Replay(startNs);
            });
        }
    }

    private Access Draw()
    {
        int size = spec.Sizes[(int)_dice.Below(spec.Sizes.Count)];
        long offset =
            _dice.Fraction() < spec.Random ? _dice.Below(spec.Span / size) * size
            : _position + size <= spec.Span ? _position
            : 0;
        _position = offset + size;
        return new Access(offset, size, IsWrite: _dice.Fraction() >= spec.Reads);
    }

    private void Issue()
    {
        Request request = requests.Take();
        request.Access = trace is null ? Draw() : trace[_position++ % trace.Length].Access;
        (request.IssuedNs, request.Done) = (clock.NowNs, _done ??= Done);
        _outstanding++;
        disk.Meter.Outstanding.Add(1, clock.NowNs);
        disk.Route!.Begin(request);
    }

    private void Done(Request request)
    {
        _outstanding--;
        disk.Meter.Outstanding.Add(-1, clock.NowNs);
        disk.Meter.Count(request.Access.Size, clock.NowNs - request.IssuedNs, spec.Target);
        requests.Return(request);
        Fill();
    }
}
