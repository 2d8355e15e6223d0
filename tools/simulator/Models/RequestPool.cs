using IOFlow.Protocol;
using IOFlow.Simulator.Core;
using IOFlow.Simulator.Language;

namespace IOFlow.Simulator.Models;

/// <summary>All requests, by the numbers under which the core knows them.</summary>
internal sealed class RequestPool(NativeHeap heap)
{
    private readonly List<Request> _all = [];
    private readonly Stack<Request> _free = [];

    public Request this[int id] => _all[id];

    public Request Take()
    {
        if (_free.TryPop(out Request? request))
        {
            return request;
        }

        if (_all.Count == ScenarioLimits.Outstanding)
        {
            throw new IOFlowException(
                $"more than {ScenarioLimits.Outstanding:N0} requests are outstanding; the workloads ask for far more than they get, so lower a 'rate' or an 'outstanding', or shorten the 'duration'"
            );
        }

        nuint size = NativeCore.SlotSize();
        nint slots = heap.Allocate(2 * size);
        _all.Add(new Request(_all.Count, slots, slots + (nint)size));
        return _all[^1];
    }

    public void Return(Request request) => _free.Push(request);
}
