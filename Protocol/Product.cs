namespace IOFlow.Protocol;

public static class Product
{
    public static string Version { get; } = typeof(Product).Assembly.GetName().Version!.ToString(3);
}

/// <summary>What a stage may or may not be able to do.</summary>
public static class Feature
{
    public const string Routes = "routes";
    public const string Latency = "latency";
    public const string DeviceTime = "device-time";
    public const string Marks = "marks";
    public const string Observe = "observe";
    public const string Bypass = "bypass";

    /// <summary>In the order of their bits in getQueueInfo.</summary>
    public static IReadOnlyList<string> All { get; } = [Routes, Latency, DeviceTime, Marks, Observe, Bypass];
}
