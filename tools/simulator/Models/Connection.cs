namespace IOFlow.Simulator.Models;

/// <summary>
/// A host's SMB connection to a server. A request takes a credit for each 64 KB until its answer is back, and those
/// that find none wait in one line, whatever their priority.
/// </summary>
/// <param name="up">The links to the server, in order.</param>
internal sealed class Connection(int credits, Link[] up, Link[] down)
{
    private const int BytesPerCredit = 64 * 1024;

    private readonly Queue<Request> _waiting = [];
    private int _used;

    public void Send(Request request)
    {
        _waiting.Enqueue(request);
        SendWaiting();
    }

    public void Answer(Request request) =>
        Carry(down, 0, request.Access.IsWrite ? 0 : request.Access.Size, request.ReachHost);

    public void ReturnCredits(Request request)
    {
        _used -= ChargeOf(request);
        SendWaiting();
    }

    private static void Carry(Link[] path, int hop, int bytes, Action arrive) =>
        path[hop].Carry(bytes, hop + 1 == path.Length ? arrive : Onward(path, hop + 1, bytes, arrive));

    // Apart, so that a path of one link allocates no closure.
    private static Action Onward(Link[] path, int hop, int bytes, Action arrive) =>
        () => Carry(path, hop, bytes, arrive);

    private int ChargeOf(Request request) => Math.Min(credits, 1 + ((request.Access.Size - 1) / BytesPerCredit));

    private void SendWaiting()
    {
        while (_waiting.TryPeek(out Request? next) && _used + ChargeOf(next) <= credits)
        {
            _used += ChargeOf(_waiting.Dequeue());
            Carry(up, 0, next.Access.IsWrite ? next.Access.Size : 0, next.ReachServer);
        }
    }
}
