namespace IOFlow.Simulator.Results;

/// <summary>A count that rises and falls, and its mean over time.</summary>
internal sealed class Gauge
{
    private int _level;
    private long _changedNs;
    private long _sinceNs;
    private double _area;

    public void Add(int change, long nowNs)
    {
        _area += (double)_level * (nowNs - _changedNs);
        (_level, _changedNs) = (_level + change, nowNs);
    }

    public void Restart(long nowNs) => (_area, _changedNs, _sinceNs) = (0, nowNs, nowNs);

    public double Mean(long nowNs)
    {
        Add(0, nowNs);
        return _area / (nowNs - _sinceNs);
    }
}
