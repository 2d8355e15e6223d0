using System.Security.Cryptography;
using IOFlow.Policies.Performance;
using IOFlow.Protocol;
using Wire = IOFlow.Protocol.Admin;

namespace IOFlow.Slave.Calibrating;

/// <summary>Measures the device under a folder, on a scratch file that it makes and removes.</summary>
/// <param name="duration">Of each load.</param>
public sealed class Calibrator(LoadTool tool, TimeSpan duration, Action<string> progress)
{
    /// <summary>The loads of a calibration, for a real device and for a simulated one.</summary>
    public static async Task<Wire.Calibration> MeasureAllAsync(
        Func<Load, Task<(double Iops, double LatencyMs)>> measure
    )
    {
        async Task<uint> CostAsync(int size, bool write, bool sequential) =>
            uint.CreateSaturating(1e9 / (await measure(new(size, write, sequential, Calibration.CostDepth))).Iops);

        Wire.Calibration result = new();
        foreach (int size in Calibration.Sizes)
        {
            result.Costs.Add(
                new Wire.RequestCost
                {
                    Size = (uint)size,
                    RandomReadNs = await CostAsync(size, write: false, sequential: false),
                    RandomWriteNs = await CostAsync(size, write: true, sequential: false),
                    SequentialReadNs = await CostAsync(size, write: false, sequential: true),
                    SequentialWriteNs = await CostAsync(size, write: true, sequential: true),
                }
            );
        }

        foreach (int depth in Calibration.Depths)
        {
            Wire.DepthResponse point = new() { Depth = (uint)depth };
            (point.Iops, point.LatencyMs) = await measure(new(Calibration.CurveSize, false, false, depth));
            result.Curve.Add(point);
        }

        return result;
    }

    public async Task<Wire.Calibration> RunAsync(string folder, int megabytes, CancellationToken cancellation)
    {
        FileInfo file = new(Path.Combine(folder, $"ioflow-calibrate-{Guid.NewGuid():N}.tmp"));
        (int done, int all) = (0, (4 * Calibration.Sizes.Count) + Calibration.Depths.Count);
        async Task<(double Iops, double LatencyMs)> MeasureAsync(Load load)
        {
            (double iops, double latency) = await tool.RunAsync(load, file, duration, cancellation);
            progress(FormattableString.Invariant($"[{++done}/{all}] {load}: {iops:0} IOPS, {latency:0.###} ms"));
            return (iops, latency);
        }

        foreach (string other in Directory.EnumerateFiles(folder, "ioflow-calibrate-*.tmp"))
        {
            progress($"warning: {other} is from another calibration; remove it unless that one is running");
        }

        // A share that fills up pauses its VMs.
        if (!OperatingSystem.IsWindows() && new DriveInfo(folder).AvailableFreeSpace < 2L * megabytes << 20)
        {
            throw new IOFlowException($"{folder} has less than twice the scratch file's {megabytes} MB free");
        }

        try
        {
            progress($"Writing {megabytes} MB to {file.FullName}");
            await FillAsync(file, megabytes, cancellation);
            return await MeasureAllAsync(MeasureAsync);
        }
        finally
        {
            file.Delete();
        }
    }

    // Blocks that were never written, or that compress, are read without the device.
    private static async Task FillAsync(FileInfo file, int megabytes, CancellationToken cancellation)
    {
        await using FileStream stream = file.Open(
            new FileStreamOptions
            {
                Mode = FileMode.CreateNew,
                Access = FileAccess.Write,
                PreallocationSize = (long)megabytes << 20,
            }
        );
        byte[] block = new byte[1 << 20];
        for (int written = 0; written < megabytes; written++)
        {
            RandomNumberGenerator.Fill(block);
            await stream.WriteAsync(block, cancellation);
        }

        stream.Flush(flushToDisk: true);
    }
}
