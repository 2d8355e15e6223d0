namespace IOFlow.Simulator.Models;

/// <summary>One direction of a TCP connection, over its links in order.</summary>
internal sealed class NetworkPath(ILink[] links)
{
    private readonly bool _canOvertake = links.Any(link => link is SwitchPort);
    private readonly Queue<Message> _underWay = [];

    public bool IsMarked { get; set; }

    /// <summary>Outside the connection, and never marked.</summary>
    public void SendDatagram(Action arrive) => Carry(0, 0, marked: false, arrive);

    /// <summary>TCP delivers in order, so a marked message gains nothing until those before it have arrived.</summary>
    public void Send(int bytes, Action arrive) => Carry(0, bytes, IsMarked, _canOvertake ? InOrder(arrive) : arrive);

    private void Carry(int hop, int bytes, bool marked, Action arrive) =>
        links[hop].Carry(bytes, marked, hop + 1 == links.Length ? arrive : Onward(hop + 1, bytes, marked, arrive));

    // Apart, so that a path of one link allocates no closure.
    private Action Onward(int hop, int bytes, bool marked, Action arrive) => () => Carry(hop, bytes, marked, arrive);

    private Action InOrder(Action arrive)
    {
        Message message = new(arrive);
        _underWay.Enqueue(message);
        return () =>
        {
            message.HasArrived = true;
            while (_underWay.TryPeek(out Message? first) && first.HasArrived)
            {
                _underWay.Dequeue().Deliver();
            }
        };
    }

    private sealed record Message(Action Deliver)
    {
        public bool HasArrived { get; set; }
    }
}
