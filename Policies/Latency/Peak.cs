namespace IOFlow.Policies.Latency;

/// <summary>The largest value of the last one to two seconds. Of a hundred probes, that is about the 99th percentile.</summary>
public sealed class Peak
{
    private long _second;
    private double? _current;
    private double? _previous;

    public void Add(double value, TimeSpan now)
    {
        Age(now);
        _current = Math.Max(_current ?? value, value);
    }

    /// <summary>Null if nothing was added for that long.</summary>
    public double? At(TimeSpan now)
    {
        Age(now);
        return _current is null ? _previous : Math.Max(_current.Value, _previous ?? 0);
    }

    private void Age(TimeSpan now)
    {
        long second = (long)now.TotalSeconds;
        if (second > _second)
        {
            (_previous, _current, _second) = (second == _second + 1 ? _current : null, null, second);
        }
    }
}
