namespace IOFlow.Slave;

/// <summary>Accounts' names by identity, cached, since a lookup may wait many seconds for a domain controller.</summary>
/// <param name="lookUp">May block or throw. Returns null for an identity with no name.</param>
internal sealed class AccountNames(Func<string, string?> lookUp, TimeProvider time)
{
    private static readonly TimeSpan KeepName = TimeSpan.FromMinutes(10);
    private static readonly TimeSpan KeepFailure = TimeSpan.FromSeconds(30);

    private readonly Dictionary<string, (Task<string> Name, long AskedAt)> _known = [];

    // Lookups that hang must not take every thread.
    private readonly TaskScheduler _few = new ConcurrentExclusiveSchedulerPair(
        TaskScheduler.Default,
        2
    ).ConcurrentScheduler;

    /// <summary>The identity itself if it has no name. A name that was found outlasts later failures.</summary>
    public Task<string> NameAsync(string identity)
    {
        lock (_known)
        {
            string last = identity;
            if (_known.TryGetValue(identity, out (Task<string> Name, long AskedAt) known))
            {
                if (
                    !known.Name.IsCompleted
                    || time.GetElapsedTime(known.AskedAt)
                        < ((last = known.Name.Result) == identity ? KeepFailure : KeepName)
                )
                {
                    return known.Name;
                }
            }

            Task<string> name = Task.Factory.StartNew(
                () => TryLookUp(identity) ?? last,
                CancellationToken.None,
                TaskCreationOptions.None,
                _few
            );
            _known[identity] = (name, time.GetTimestamp());
            return name;
        }
    }

    private string? TryLookUp(string identity)
    {
        try
        {
            return lookUp(identity);
        }
        catch (SystemException)
        {
            // Windows reports an unreachable domain with this very type. The flow shows its SID meanwhile.
            return null;
        }
    }
}
