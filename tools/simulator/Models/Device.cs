using IOFlow.Policies.Language;
using IOFlow.Simulator.Language;

namespace IOFlow.Simulator.Models;

/// <summary>
/// RAM, an SSD or disks: units that each serve one piece at a time, first come, first served. Either any unit takes
/// the next request from one line, or requests are cut into stripes and each unit has its own line.
/// </summary>
internal sealed class Device
{
    private const long CacheHitNs = 20_000;

    private readonly DeviceSpec _spec;
    private readonly VirtualClock _clock;
    private readonly Dice _dice;
    private readonly Unit[] _units;
    private readonly Stack<Unit> _idle;
    private long _startedNs;

    public Device(DeviceSpec spec, VirtualClock clock, Dice dice)
    {
        (_spec, _clock, _dice) = (spec, clock, dice);
        Queue<Piece>? shared = spec.Stripe is null ? [] : null;
        _units = [.. Enumerable.Range(0, spec.Units).Select(_ => new Unit(this, shared ?? []))];
        _idle = new Stack<Unit>(shared is null ? [] : _units);
    }

    /// <summary>1 is as the scenario describes the device.</summary>
    public double Speed { get; set; } = 1;

    /// <summary>The time that the mean unit has been busy.</summary>
    public double BusyNs =>
        (double)(_startedNs - _units.Sum(unit => Math.Max(0, unit.FreeNs - _clock.NowNs))) / _units.Length;

    public void Take(Request request)
    {
        (long offset, int size, _) = request.Access;
        request.Route.Disk.Meter.AtDevice.Add(1, _clock.NowNs);
        if (_spec.CacheHits > 0 && !request.Access.IsWrite && _dice.Fraction() < _spec.CacheHits)
        {
            _clock.At(_clock.NowNs + CacheHitNs, () => Leave(request));
            return;
        }

        if (_spec.Stripe is not { } stripe)
        {
            request.Pieces = 1;
            _units[0].Line.Enqueue(new Piece(request, offset, size));
            if (_idle.TryPop(out Unit? idle))
            {
                Serve(idle);
            }

            return;
        }

        request.Pieces = 0;
        for (long end = offset + size; offset < end; request.Pieces++)
        {
            (long index, long within) = Math.DivRem(offset, stripe);
            int length = (int)Math.Min(end - offset, stripe - within);

            // Files do not all start on the first unit.
            Unit unit = _units[(index + request.Route.Disk.Number) % _units.Length];
            unit.Line.Enqueue(new Piece(request, (index / _units.Length * stripe) + within, length));
            offset += length;
            if (unit.Serving is null)
            {
                Serve(unit);
            }
        }
    }

    private void Serve(Unit unit)
    {
        (Request request, long position, int size) = unit.Line.Dequeue();
        Rates rates = request.Access.IsWrite ? _spec.Write : _spec.Read;
        double seconds =
            Math.Max(rates.Iops > 0 ? 1 / rates.Iops : 0, rates.BytesPerSecond > 0 ? size / rates.BytesPerSecond : 0)
            * _units.Length;
        int file = request.Route.Disk.Number;
        if (_spec.Seek > TimeSpan.Zero && unit.Head != (file, position))
        {
            seconds += _spec.Seek.TotalSeconds * (0.5 + _dice.Fraction());
        }

        long serviceNs = (long)Math.Clamp(Math.Round(seconds * 1e9 / Speed), 1, ScenarioLimits.Duration.Ns());
        _startedNs += serviceNs;
        request.Route.Disk.Meter.ServiceNs += (double)serviceNs / _units.Length;
        (unit.Serving, unit.Head, unit.FreeNs) = (request, (file, position + size), _clock.NowNs + serviceNs);
        _clock.At(unit.FreeNs, unit.Finish);
    }

    private void Finish(Unit unit)
    {
        Request request = unit.Serving!;
        unit.Serving = null;
        if (unit.Line.Count > 0)
        {
            Serve(unit);
        }
        else if (_spec.Stripe is null)
        {
            _idle.Push(unit);
        }

        if (--request.Pieces == 0)
        {
            Leave(request);
        }
    }

    private void Leave(Request request)
    {
        request.Route.Disk.Meter.AtDevice.Add(-1, _clock.NowNs);
        request.Route.LeaveDevice(request);
    }

    /// <param name="Position">Within the unit's part of the file.</param>
    private readonly record struct Piece(Request Request, long Position, int Size);

    private sealed class Unit
    {
        public Unit(Device device, Queue<Piece> line) => (Line, Finish) = (line, () => device.Finish(this));

        public Queue<Piece> Line { get; }

        public Action Finish { get; }

        public Request? Serving { get; set; }

        public long FreeNs { get; set; }

        public (int File, long Position)? Head { get; set; }
    }
}
