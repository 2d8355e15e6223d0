using System.Threading.Channels;
using IOFlow.Controller.Metering;
using IOFlow.Policies.Performance;
using IOFlow.Protocol.Control;
using Microsoft.Extensions.Hosting;

namespace IOFlow.Controller.Stages;

/// <summary>Owns the fleet, and runs a round every second and whenever something has happened.</summary>
internal sealed class ControlLoop(Fleet fleet, UsageLedger usage, TimeProvider time) : BackgroundService
{
    /// <summary>A large fleet reports less often, by this much for each stage and for each flow.</summary>
    private static readonly TimeSpan SpacingPerStage = TimeSpan.FromMilliseconds(1);
    private static readonly TimeSpan SpacingPerFlow = TimeSpan.FromMicroseconds(10);

    private readonly long _start = time.GetTimestamp();
    private readonly Channel<bool> _roundWanted = Channel.CreateBounded<bool>(1);
    private long _lastRound = time.GetTimestamp();
    private TaskCompletionSource _changed = new(TaskCreationOptions.RunContinuationsAsynchronously);

    public TimeSpan SinceLastRound => time.GetElapsedTime(Volatile.Read(ref _lastRound));

    public RoundCounts Counts { get; private set; } = new(0, TimeSpan.Zero, 0, SpacingOf(fleet));

    public T Read<T>(Func<Fleet, TimeSpan, T> read)
    {
        lock (fleet)
        {
            return read(fleet, time.GetElapsedTime(_start));
        }
    }

    /// <summary>With the current plan, which may have to be made first.</summary>
    public T Read<T>(Func<Fleet, Plan, TimeSpan, T> read) =>
        Read((state, now) => read(state, state.CurrentPlan(time.GetUtcNow()), now));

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

    /// <summary>Changes the fleet, and asks for a round.</summary>
    public void Change(Action<Fleet> change) =>
        Change(
            (state, _) =>
            {
                change(state);
                return true;
            }
        );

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
            long began = time.GetTimestamp();
            Round round = Read(Begin);
            TimeSpan work = time.GetElapsedTime(began);
            await WaitAsync(_ => round.IsLowered, Round.LoweringPatience, stoppingToken);
            began = time.GetTimestamp();
            Change((_, now) => round.Finish(now));
            work += time.GetElapsedTime(began);
            Counts = new(
                Counts.Rounds + 1,
                Counts.Work + work,
                Counts.Late + (SinceLastRound > 1.5 * Round.Period ? 1 : 0),
                Read((state, _) => SpacingOf(state))
            );
            Volatile.Write(ref _lastRound, time.GetTimestamp());
            await WaitAsync(_ => round.IsOvertaken, round.Rest(time.GetElapsedTime(_start), work), stoppingToken);
        }
    }

    private static TimeSpan SpacingOf(Fleet state) =>
        (state.Stages.Count() * SpacingPerStage) + (state.FlowCount * SpacingPerFlow);

    private Round Begin(Fleet state, TimeSpan now)
    {
        DateTimeOffset wallClock = time.GetUtcNow();
        Round round = new(state, wallClock, now);
        usage.Observe(state, wallClock, now);
        return round;
    }
}

/// <summary>Since this controller became active.</summary>
/// <param name="Late">Those that ended half a period after they were due.</param>
/// <param name="ReportSpacing">What the fleet's size calls for now.</param>
internal sealed record RoundCounts(long Rounds, TimeSpan Work, long Late, TimeSpan ReportSpacing);
