using System.Collections.Concurrent;
using IOFlow.Protocol.Control;

namespace IOFlow.Controller.Api;

/// <summary>
/// Keeps each host to a part of the controller's time. One that is past its allowance is read more slowly, and loses
/// nothing. It is charged for what its messages take, and a fixed amount for those that call for a new plan.
/// </summary>
internal sealed class HostAllowances(TimeProvider time)
{
    /// <summary>Its stages, and a few calls that they have left and that have yet to end.</summary>
    public const int MostCalls = SlaveLimits.Stages + 16;

    private const int EntriesADay = 200;
    private const double Part = 0.25;
    private static readonly TimeSpan Burst = TimeSpan.FromSeconds(10);
    private static readonly TimeSpan Least = TimeSpan.FromMicroseconds(20);

    /// <summary>A message that takes longer has waited for the database or a lock, which is not its sender's doing.</summary>
    private static readonly TimeSpan Most = TimeSpan.FromMilliseconds(200);
    private static readonly TimeSpan Replanning = TimeSpan.FromMilliseconds(25);

    private readonly ConcurrentDictionary<string, TimeSpan> _paidUntil = new(StringComparer.OrdinalIgnoreCase);
    private readonly ConcurrentDictionary<string, int> _calls = new(StringComparer.OrdinalIgnoreCase);
    private readonly ConcurrentDictionary<string, (int Day, int Count)> _entries = new(
        StringComparer.OrdinalIgnoreCase
    );
    private readonly long _start = time.GetTimestamp();

    /// <summary>Counts a call as open, or as closed; and returns whether the host has room for so many.</summary>
    public bool CountCall(string host, int change) =>
        _calls.AddOrUpdate(host, change, (_, open) => open + change) <= MostCalls;

    /// <summary>Whether the history takes another entry of this host's, which must not push out the others.</summary>
    public bool MayRecord(string host)
    {
        int day = time.GetElapsedTime(_start).Days;
        return _entries.AddOrUpdate(host, (day, 1), (_, so) => (day, so.Day == day ? so.Count + 1 : 1)).Count
            <= EntriesADay;
    }

    /// <summary>How long the host must wait before its next message is read.</summary>
    public TimeSpan Debt(string host) =>
        _paidUntil.GetValueOrDefault(host) - time.GetElapsedTime(_start) - Burst is { Ticks: > 0 } debt
            ? debt
            : TimeSpan.Zero;

    public void Charge(string host, StageMessage message, TimeSpan taken)
    {
        bool replans = message is { Registration: not null } or { Inventory: not null };
        TimeSpan cost = ((taken < Most ? taken : Most) + (replans ? Replanning : Least)) / Part;
        TimeSpan now = time.GetElapsedTime(_start);
        _paidUntil.AddOrUpdate(host, now + cost, (_, paid) => (paid > now ? paid : now) + cost);
    }
}
