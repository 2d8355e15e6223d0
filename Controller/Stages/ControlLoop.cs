using System.Threading.Channels;
using IOFlow.Controller.Metering;
using IOFlow.Policies.Performance;
using IOFlow.Protocol.Control;
using Microsoft.Extensions.Hosting;

namespace IOFlow.Controller.Stages;

/// <summary>Owns the fleet, and runs a round every second and whenever something has happened.</summary>
internal sealed class ControlLoop(Fleet fleet, UsageLedger usage, TimeProvider time) : BackgroundService
{
    private readonly long _start = time.GetTimestamp();
    private readonly Channel<bool> _roundWanted = Channel.CreateBounded<bool>(1);
    private long _lastRound = time.GetTimestamp();
    private TaskCompletionSource _changed = new(TaskCreationOptions.RunContinuationsAsynchronously);

    public TimeSpan SinceLastRound => time.GetElapsedTime(Volatile.Read(ref _lastRound));

    public T Read<T>(Func<Fleet, TimeSpan, T> read)
    {
        lock (fleet)
        {
            return read(fleet, time.GetElapsedTime(_start));
        }
    }

    /// <summary>What the store keeps of the stages.</summary>
    public (List<Registration> Stages, VmBindings Bindings) Enrolment() =>
        Read((state, _) => (state.Stages.Select(stage => stage.Registration).ToList(), state.Bindings));

    /// <summary>Changes the fleet, and asks for a round if the change returns true.</summary>
    public void Change(Func<Fleet, TimeSpan, bool> change)
    {
        if (Read(change))
        {
            _roundWanted.Writer.TryWrite(true);
        }

        Interlocked.Exchange(ref _changed, new(TaskCreationOptions.RunContinuationsAsynchronously)).SetResult();
    }

    /// <summary>Returns when the condition holds, or when the time is up.</summary>
    public async Task WaitAsync(Func<Fleet, bool> condition, TimeSpan timeout, CancellationToken cancellation)
    {
        using CancellationTokenSource over = new(timeout, time);
        using CancellationTokenRegistration link = cancellation.Register(over.Cancel);
        for (
            Task changed = _changed.Task;
            !over.IsCancellationRequested && !Read((state, _) => condition(state));
            changed = _changed.Task
        )
        {
            await changed.WaitAsync(over.Token).ConfigureAwait(ConfigureAwaitOptions.SuppressThrowing);
        }

        cancellation.ThrowIfCancellationRequested();
    }

    protected override async Task ExecuteAsync(CancellationToken stoppingToken)
    {
        await using ITimer clock = time.CreateTimer(
            _ => _roundWanted.Writer.TryWrite(true),
            null,
            Round.Period,
            Round.Period
        );
        await foreach (bool _ in _roundWanted.Reader.ReadAllAsync(stoppingToken))
        {
            Round round = Read(Begin);
            await WaitAsync(_ => round.IsLowered, Round.LoweringPatience, stoppingToken);
            Change((_, now) => round.Finish(now));
            Volatile.Write(ref _lastRound, time.GetTimestamp());
            await WaitAsync(_ => round.IsOvertaken, round.Rest(time.GetElapsedTime(_start)), stoppingToken);
        }
    }

    private Round Begin(Fleet state, TimeSpan now)
    {
        DateTimeOffset wallClock = time.GetUtcNow();
        Round round = new(state, wallClock, now);
        usage.Observe(state, wallClock, now);
        return round;
    }
}
