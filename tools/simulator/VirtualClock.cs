namespace IOFlow.Simulator;

/// <summary>The simulation's time and its pending events. Those of one moment run in the order they were set.</summary>
internal sealed class VirtualClock : TimeProvider
{
    /// <summary>A scenario's time 0. The control plane starts before it, so that the first request finds its rules.</summary>
    public const long OriginNs = 2_000_000_000;

    private static readonly DateTimeOffset OriginDate = new(2000, 1, 1, 0, 0, 0, TimeSpan.Zero);

    private readonly PriorityQueue<Action, Moment> _events = new();
    private long _order;

    public long NowNs { get; private set; }

    public TimeSpan Now => TimeSpan.FromTicks(NowNs / TimeSpan.NanosecondsPerTick);

    public override long TimestampFrequency => TimeSpan.TicksPerSecond;

    public override long GetTimestamp() => Now.Ticks;

    public override DateTimeOffset GetUtcNow() => OriginDate.AddTicks((NowNs - OriginNs) / TimeSpan.NanosecondsPerTick);

    public void At(long timeNs, Action action) => _events.Enqueue(action, new Moment(timeNs, _order++));

    public void After(TimeSpan delay, Action action) => At(NowNs + Math.Max(0, delay.Ns()), action);

    /// <summary>Runs the events before the time, and not those at it.</summary>
    public void RunUntil(long timeNs)
    {
        while (_events.TryPeek(out Action? action, out Moment moment) && moment.TimeNs < timeNs)
        {
            _events.Dequeue();
            NowNs = moment.TimeNs;
            action();
        }

        NowNs = timeNs;
    }

    private readonly record struct Moment(long TimeNs, long Order) : IComparable<Moment>
    {
        public int CompareTo(Moment other) =>
            Math.Sign(TimeNs != other.TimeNs ? TimeNs - other.TimeNs : Order - other.Order);
    }
}

internal static class Nanoseconds
{
    public static long Ns(this TimeSpan time) => time.Ticks * TimeSpan.NanosecondsPerTick;
}
