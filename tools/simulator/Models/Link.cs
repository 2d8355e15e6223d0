namespace IOFlow.Simulator.Models;

/// <summary>One direction of a link.</summary>
internal interface ILink
{
    /// <param name="marked">Whether the message asks for a switch's fast queue.</param>
    void Carry(int bytes, bool marked, Action arrive);
}

/// <summary>First come, first served, and then a fixed delay.</summary>
internal sealed class Link(double bytesPerSecond, TimeSpan latency, VirtualClock clock) : ILink
{
    private readonly double _nsPerByte = 1e9 / bytesPerSecond;
    private readonly long _latencyNs = latency.Ns();
    private long _freeNs;

    /// <summary>A message without data takes no bandwidth, and passes between the packets of the others.</summary>
    public void Carry(int bytes, bool marked, Action arrive)
    {
        long sentNs =
            bytes == 0 ? clock.NowNs : _freeNs = Math.Max(_freeNs, clock.NowNs) + (long)Math.Round(bytes * _nsPerByte);
        clock.At(sentNs + _latencyNs, arrive);
    }
}
