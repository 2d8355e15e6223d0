namespace IOFlow.Simulator.Models;

/// <summary>
/// One direction of a link behind a switch with two queues. Even a message without data waits in its queue, and the
/// queue for marked ones goes first, from the next packet on.
/// </summary>
internal sealed class SwitchPort(double bytesPerSecond, VirtualClock clock) : ILink
{
    /// <summary>Ethernet, IP, TCP and SMB.</summary>
    private const int HeaderBytes = 200;

    private readonly Queue<(long SentNs, Action Arrive)> _ordinary = [];
    private long _markedFreeNs;

    // The ordinary queue runs on a clock that stands still while marked messages are sent.
    private long _stolenNs;
    private long _ordinaryFreeNs;

    public void Carry(int bytes, bool marked, Action arrive)
    {
        long ns = (long)Math.Round((bytes + HeaderBytes) * 1e9 / bytesPerSecond);
        long startNs = Math.Max(_markedFreeNs, clock.NowNs);
        if (marked)
        {
            _stolenNs += ns;
            clock.At(_markedFreeNs = startNs + ns, arrive);
            return;
        }

        _ordinaryFreeNs = Math.Max(_ordinaryFreeNs, startNs - _stolenNs) + ns;
        _ordinary.Enqueue((_ordinaryFreeNs, arrive));
        if (_ordinary.Count == 1)
        {
            clock.At(_ordinaryFreeNs + _stolenNs, Deliver);
        }
    }

    private void Deliver()
    {
        Action? arrive = _ordinary.Peek().SentNs + _stolenNs <= clock.NowNs ? _ordinary.Dequeue().Arrive : null;
        if (_ordinary.TryPeek(out (long SentNs, Action Arrive) next))
        {
            clock.At(Math.Max(clock.NowNs, next.SentNs + _stolenNs), Deliver);
        }

        arrive?.Invoke();
    }
}
