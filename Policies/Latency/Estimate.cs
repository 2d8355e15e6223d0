using IOFlow.Policies.Performance;

namespace IOFlow.Policies.Latency;

/// <summary>What probes found of a client's path to one device, in seconds, for traffic that gets no favour.</summary>
/// <param name="Least">What a direction takes with no queue.</param>
/// <param name="Wait">At the server stage.</param>
/// <param name="Below">In the device.</param>
public sealed record PathTimes(double Request, double Return, double Least, double Wait, double Below);

/// <summary>A request's latency by its operation and size, in seconds (JoiNS, section IV.C).</summary>
public sealed record Estimate(PathTimes Times, DeviceModel Model, double WireSecondsPerByte)
{
    private const int Small = 4096;
    private const int Large = 512 << 10;

    public double SecondsPerByte =>
        WireSecondsPerByte + (Math.Max(0, Cost(false, Large) - Cost(false, Small)) / (Large - Small));

    public double Of(bool isWrite, double bytes) =>
        Times.Request
        + Times.Return
        + Times.Wait
        + Times.Below
        + Math.Max(0, Cost(isWrite, (int)bytes) - Cost(false, Small))
        + (bytes * WireSecondsPerByte);

    /// <summary>For a small request that takes every stage's fast lane, and the network's where it is marked.</summary>
    public double Fastest(bool isWrite, bool requestsMarked, bool responsesMarked)
    {
        PathTimes fast = Times with
        {
            Request = requestsMarked ? Times.Least : Times.Request,
            Return = responsesMarked ? Times.Least : Times.Return,
            Wait = 0,
        };
        return (this with { Times = fast }).Of(isWrite, 0);
    }

    private double Cost(bool isWrite, int bytes) => Model.RandomNanoseconds(isWrite, Math.Max(Small, bytes)) / 1e9;
}
