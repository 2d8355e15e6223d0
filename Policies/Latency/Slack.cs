using IOFlow.Policies.Language;

namespace IOFlow.Policies.Latency;

/// <summary>How long a read and a write may wait at one stage before they take its fast lane.</summary>
/// <param name="NanosecondsPerKilobyte">By which a request's size shortens that.</param>
public sealed record Slack(TimeSpan Target, TimeSpan Read, TimeSpan Write, uint NanosecondsPerKilobyte)
{
    /// <summary>So that a small change of an estimate costs no batch.</summary>
    private const int Steps = 16;

    /// <summary>With nothing known, half of the time is left for the network and the device.</summary>
    internal static Slack Planned(TimeSpan target, Congestion congestion, bool orders)
    {
        double left = congestion.Factor * target.TotalSeconds / 2;
        return Of(target, orders, left, left, 0);
    }

    /// <summary>A stage takes the whole target to mean that no request is hastened.</summary>
    internal static Slack Unlimited(TimeSpan target) => new(target, target, target, 0);

    /// <summary>From the seconds that are left for waiting on the whole path. Most go to the stage that orders the device.</summary>
    internal static Slack Of(TimeSpan target, bool orders, double read, double write, double secondsPerByte)
    {
        double part = orders ? 0.75 : 0.25;
        TimeSpan Own(double left) =>
            target * part * Math.Floor(Math.Clamp(left / target.TotalSeconds, 0, 1) * Steps) / Steps;
        return new Slack(target, Own(read), Own(write), uint.CreateSaturating(secondsPerByte * part * 1024e9));
    }

    internal Slack Tighter(Slack other) =>
        new(
            Target,
            Read < other.Read ? Read : other.Read,
            Write < other.Write ? Write : other.Write,
            Math.Max(NanosecondsPerKilobyte, other.NanosecondsPerKilobyte)
        );
}
