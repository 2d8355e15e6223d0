namespace IOFlow.Simulator.Models;

/// <summary>
/// A host's SMB connection to a server. A request takes a credit for each 64 KB until its answer is back, and those
/// that find none wait in one line, whatever their priority.
/// </summary>
internal sealed class Connection(int credits, NetworkPath up, NetworkPath down)
{
    private const int BytesPerCredit = 64 * 1024;

    private readonly Queue<Request> _waiting = [];
    private int _used;

    public NetworkPath Up => up;

    public NetworkPath Down => down;

    public void Send(Request request)
    {
        _waiting.Enqueue(request);
        SendWaiting();
    }

    public void Answer(Request request) =>
        down.Send(request.Access.IsWrite ? 0 : request.Access.Size, request.ReachHost);

    public void ReturnCredits(Request request)
    {
        _used -= ChargeOf(request);
        SendWaiting();
    }

    private int ChargeOf(Request request) => Math.Min(credits, 1 + ((request.Access.Size - 1) / BytesPerCredit));

    private void SendWaiting()
    {
        while (_waiting.TryPeek(out Request? next) && _used + ChargeOf(next) <= credits)
        {
            _used += ChargeOf(_waiting.Dequeue());
            up.Send(next.Access.IsWrite ? next.Access.Size : 0, next.ReachServer);
        }
    }
}
