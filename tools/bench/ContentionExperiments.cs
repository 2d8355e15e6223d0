using IOFlow.Lab;

namespace IOFlow.Bench;

/// <param name="OneProcessor">A hypervisor pauses a machine that keeps all its processors busy, and no stage can hide that.</param>
/// <param name="Shares">The policy file's line that declares the disk's capacity, if it is known.</param>
internal sealed record Disk(string Name, string Backing, string Mount, string Shares, bool OneProcessor = false);

/// <summary>Floors, weights and priorities: each on an emulated disk of known capacity, and on this machine's own.</summary>
internal static class ContentionExperiments
{
    private const int Seconds = 10;
    private const int EmulatedIops = 4000;
    private const int EmulatedMegabytes = 100;

    public static async IAsyncEnumerable<Figure> OnEachDiskAsync(
        Deployment lab,
        Func<Deployment, Disk, IAsyncEnumerable<Figure>> experiment
    )
    {
        Disk[] disks =
        [
            new(
                "emulated disk",
                await lab.SlowDiskAsync("slow", EmulatedIops, EmulatedMegabytes),
                lab.PathOf("up"),
                $"shares: {{X: {{capacity: [{EmulatedIops} IOPS, {EmulatedMegabytes} MB/s]}}}}"
            ),
            new("local disk", lab.Folder("disk", megabytes: 64), lab.PathOf("up"), ""),
            new("local disk, one CPU", lab.PathOf("disk"), lab.PathOf("up"), "", OneProcessor: true),
        ];
        foreach (Disk disk in disks)
        {
            await lab.PinAsync(Environment.ProcessId, disk.OneProcessor ? Processors.Last : Processors.All);
            (double stolen, double all) = Processors.Ticks();
            Child up = await lab.UpAsync(Deployment.Policy(""), disk.Backing);
            await foreach (Figure figure in experiment(lab, disk))
            {
                yield return figure with
                {
                    Name = $"{disk.Name}: {figure.Name}",
                };
            }

            yield return Figure.AtMost($"{disk.Name}: forced releases", await lab.ForcedReleasesAsync(), 0, "");
            (double stolenAfter, double allAfter) = Processors.Ticks();
            yield return new Figure(
                $"{disk.Name}: time taken by the hypervisor",
                (stolenAfter - stolen) / (allAfter - all) * 100,
                "%"
            );
            await up.StopAsync();
        }

        await lab.PinAsync(Environment.ProcessId, Processors.All);
    }

    /// <summary>The floors again, on the local disk with the window that its calibration gives.</summary>
    public static async IAsyncEnumerable<Figure> CalibratedAsync(Deployment lab)
    {
        Disk disk = new("local disk, calibrated", lab.Folder("disk", megabytes: 64), lab.PathOf("up"), "");
        await lab.UpAsync(Deployment.Policy(""), disk.Backing);
        await lab.IOFlow(["calibrate", "X", "--state", lab.State, .. "--megabytes 256 --seconds 1 --force".Split(' ')])
            .SucceedAsync();
        await foreach (Figure figure in FloorsAsync(lab, disk))
        {
            yield return figure with
            {
                Name = $"{disk.Name}: {figure.Name}",
            };
        }
    }

    /// <summary>vm1 at depth 32 against vm2 at depth 128.</summary>
    public static async IAsyncEnumerable<Figure> FloorsAsync(Deployment lab, Disk disk)
    {
        async Task<(double Own, double Neighbour)> RunAsync(string own, string neighbour)
        {
            await ApplyAsync(lab, disk, own, neighbour);
            FioResult[] vms = await lab.FioAsync(Seconds, 1, new(1, disk.Mount, 32), new(2, disk.Mount, 128));
            return (vms[0].Iops, vms[1].Iops);
        }

        (double own, double neighbour) = await RunAsync("", "");
        double capacity = own + neighbour;
        yield return new Figure("no policy, both VMs", capacity, "IOPS");
        yield return new Figure("no policy, the shallow VM", own, "IOPS");

        double floor = Math.Round(capacity * 0.004) * 100;
        (own, neighbour) = await RunAsync($"min: {floor} IOPS", "weight: 200");
        yield return Figure.AtLeast("the VM with a floor", own, floor, "IOPS");
        yield return Figure.Near(
            "  its part of the spare, weights 100:200",
            (own - floor) / (own + neighbour - floor) * 100,
            100.0 / 3,
            "%",
            5
        );
        yield return Figure.AtLeast("  both VMs, against no policy", (own + neighbour) / capacity * 100, 95, "%");

        (own, neighbour) = await RunAsync("weight: 300", "");
        yield return Figure.Near("weights 300:100", own / neighbour, 3, "times", 5);
    }

    /// <summary>vm1 at depth 1 and 200 IOPS, beside vm2 at depth 256.</summary>
    public static async IAsyncEnumerable<Figure> PriorityAsync(Deployment lab, Disk disk)
    {
        async Task<FioResult> RunAsync(string own, int depth = 256, string flood = "bs=16k")
        {
            await ApplyAsync(lab, disk, own, "");
            return (
                await lab.FioAsync(Seconds, 1, new(1, disk.Mount, 1, "rate_iops=200"), new(2, disk.Mount, depth, flood))
            )[0];
        }

        double without = (await RunAsync("")).P99Ms;
        double with = (await RunAsync("priority: high")).P99Ms;
        yield return new Figure("p99 without priority", without, "ms");
        yield return new Figure("p99 with priority", with, "ms");
        yield return Figure.AtLeast("  lower by", without / with, 10, "times");
        yield return new Figure("p99 with a weight of 200 instead", (await RunAsync("weight: 200")).P99Ms, "ms");

        FioResult beside = await RunAsync("priority: high", depth: 1, flood: "bs=64m size=64m");
        yield return new Figure("p99 with priority, beside requests of 64 MB", beside.P99Ms, "ms");
        yield return new Figure("  the longest", beside.LongestMs, "ms");
    }

    private static Task ApplyAsync(Deployment lab, Disk disk, string own, string neighbour) =>
        lab.ApplyAsync(
            Deployment.Policy(
                $"{disk.Shares}\npolicies: [{{name: own, match: {{vms: [vm1]}}, {own}}}, {{name: neighbour, match: {{vms: [vm2]}}, {neighbour}}}]"
            )
        );
}
