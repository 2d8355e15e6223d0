using System.Collections.Concurrent;
using IOFlow.Protocol.Control;

namespace IOFlow.Controller.Api;

/// <summary>
/// Keeps each host to a part of the controller's time. One that is past its allowance is read more slowly, and loses
/// nothing. It is charged for what its messages take, and a fixed amount for those that call for a new plan.
/// </summary>
internal sealed class HostAllowances(TimeProvider time)
{
    private const double Part = 0.25;
    private static readonly TimeSpan Burst = TimeSpan.FromSeconds(10);
    private static readonly TimeSpan Least = TimeSpan.FromMicroseconds(20);
    private static readonly TimeSpan Replanning = TimeSpan.FromMilliseconds(25);

    private readonly ConcurrentDictionary<string, TimeSpan> _paidUntil = new(StringComparer.OrdinalIgnoreCase);
    private readonly long _start = time.GetTimestamp();

    /// <summary>Returns how long the host must wait before its next message is read.</summary>
    public TimeSpan Charge(string host, StageMessage message, TimeSpan taken)
    {
        bool replans = message is { Registration: not null } or { Inventory: not null };
        TimeSpan cost = (taken + (replans ? Replanning : Least)) / Part;
        TimeSpan now = time.GetElapsedTime(_start);
        TimeSpan until = _paidUntil.AddOrUpdate(host, now + cost, (_, paid) => (paid > now ? paid : now) + cost);
        return until - now > Burst ? until - now - Burst : TimeSpan.Zero;
    }
}
