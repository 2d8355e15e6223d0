using IOFlow.Protocol.Control;

namespace IOFlow.Slave;

/// <summary>The names that one call to the controller has yet to carry.</summary>
internal sealed class NameFeed(Func<string, Task<string>> name, TimeProvider time)
{
    /// <summary>A first open waits 1 s for its rule, and the controller needs part of that.</summary>
    private static readonly TimeSpan Patience = TimeSpan.FromMilliseconds(300);

    private readonly Dictionary<string, string> _sent = [];
    private readonly Dictionary<string, Task<string>> _asked = [];

    /// <summary>A new identity whose name is slow to come goes as itself, and its name with a later report.</summary>
    public async Task<Dictionary<string, string>> NewsAsync(
        IEnumerable<FlowCounters> flows,
        CancellationToken cancellation
    )
    {
        foreach (
            string identity in flows
                .Select(flow => flow.Vm)
                .Where(identity => identity.Length > 0 && !_asked.ContainsKey(identity))
        )
        {
            _asked[identity] = name(identity);
        }

        Task firstNames = Task.WhenAll(
            _asked.Where(asked => !_sent.ContainsKey(asked.Key)).Select(asked => asked.Value)
        );
        await firstNames.WaitAsync(Patience, time, cancellation).ConfigureAwait(ConfigureAwaitOptions.SuppressThrowing);

        Dictionary<string, string> news = [];
        foreach ((string identity, Task<string> answer) in _asked)
        {
            string? sent = _sent.GetValueOrDefault(identity);
            string best = answer.IsCompleted && _asked.Remove(identity) ? await answer : sent ?? identity;
            if (best != sent)
            {
                news[identity] = _sent[identity] = best;
            }
        }

        return news;
    }
}
