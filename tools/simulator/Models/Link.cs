namespace IOFlow.Simulator.Models;

/// <summary>One direction of a link: first come, first served, and then a fixed delay.</summary>
internal sealed class Link(double bytesPerSecond, TimeSpan latency, VirtualClock clock)
{
    private readonly double _nsPerByte = 1e9 / bytesPerSecond;
    private readonly long _latencyNs = latency.Ns();
    private long _freeNs;

    /// <summary>A message without data takes no bandwidth, and passes between the packets of the others.</summary>
    public void Carry(int bytes, Action arrive)
    {
        long sentNs =
            bytes == 0 ? clock.NowNs : _freeNs = Math.Max(_freeNs, clock.NowNs) + (long)Math.Round(bytes * _nsPerByte);
        clock.At(sentNs + _latencyNs, arrive);
    }
}
