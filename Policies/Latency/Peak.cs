namespace IOFlow.Policies.Latency;

/// <summary>
/// The third largest value of the last two seconds. A slave that waits for a processor makes one or two probes late, and
/// that is no congestion.
/// </summary>
public sealed class Peak
{
    private const int Outliers = 2;
    private static readonly TimeSpan Memory = TimeSpan.FromSeconds(2);

    private readonly Queue<(TimeSpan Time, double Value)> _recent = [];

    public void Add(double value, TimeSpan now)
    {
        Age(now);
        _recent.Enqueue((now, value));
    }

    /// <summary>0 while there are too few; null if nothing was added for that long.</summary>
    public double? At(TimeSpan now)
    {
        Age(now);
        return _recent.Count == 0
            ? null
            : _recent.Select(each => each.Value).OrderDescending().ElementAtOrDefault(Outliers);
    }

    private void Age(TimeSpan now)
    {
        while (_recent.TryPeek(out (TimeSpan Time, double) oldest) && now - oldest.Time > Memory)
        {
            _recent.Dequeue();
        }
    }
}
