using IOFlow.Policies.Performance;

namespace IOFlow.Controller.Stages;

/// <summary>
/// One control round and its pacing, for the real clock and the simulator's. Its owner waits for
/// <see cref="IsLowered"/>, calls <see cref="Finish"/>, and rests. Like the fleet, it is not thread-safe.
/// </summary>
internal sealed class Round(Fleet fleet, DateTimeOffset wallClock, TimeSpan began)
{
    /// <summary>Between rounds when nothing happens.</summary>
    public static readonly TimeSpan Period = TimeSpan.FromSeconds(1);

    /// <summary>How long raises wait for lowerings to be acknowledged. One slow stage delays the others no further.</summary>
    public static readonly TimeSpan LoweringPatience = TimeSpan.FromMilliseconds(20);

    /// <summary>Rounds start four times their own length apart, within these bounds.</summary>
    private static readonly TimeSpan LeastSpacing = TimeSpan.FromMilliseconds(25);
    private static readonly TimeSpan MostSpacing = TimeSpan.FromMilliseconds(50);

    private readonly (Plan Plan, Allocation Allocation, ulong Lowering) _decided = fleet.BeginRound(wallClock, began);
    private uint _generation;

    public bool IsLowered => fleet.Stages.All(stage => stage.HasAnswered(_decided.Lowering));

    /// <summary>Whether the rest is cut short. Reports wait their turn; a new policy set does not.</summary>
    public bool IsOvertaken => fleet.Generation != _generation;

    /// <summary>Returns whether another round is wanted.</summary>
    public bool Finish(TimeSpan now)
    {
        fleet.FinishRound(_decided.Plan, _decided.Allocation, now);
        _generation = fleet.IsBehind ? 0 : fleet.Generation;
        return fleet.IsBehind;
    }

    /// <summary>How long the next round must still wait.</summary>
    /// <param name="work">The time that it took to decide and send. Reports get thrice that, if the period has room.</param>
    public TimeSpan Rest(TimeSpan now, TimeSpan work = default)
    {
        long taken = (now - began).Ticks;
        long spacing = Math.Max(
            Math.Clamp(4 * taken, LeastSpacing.Ticks, MostSpacing.Ticks),
            Math.Min(4 * work.Ticks, Period.Ticks)
        );
        return TimeSpan.FromTicks(Math.Max(0, spacing - taken));
    }
}
