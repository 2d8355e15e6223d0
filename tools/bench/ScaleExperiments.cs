using System.Diagnostics;
using System.Text.RegularExpressions;
using IOFlow.Lab;
using IOFlow.Protocol.Admin;
using Microsoft.Win32.SafeHandles;
using HostedVm = IOFlow.Protocol.Control.HostedVm;
using Inventory = IOFlow.Protocol.Control.Inventory;

namespace IOFlow.Bench;

/// <summary>10,000 flows, each with a rule, a queue and a ceiling of its own, through real processes. A disk has one for its reads and one for its writes.</summary>
internal static partial class ScaleExperiments
{
    private const int Flows = 10_000;
    private const int Seconds = 5;
    private const int DiskBytes = 1 << 20;

    /// <summary>VMs are discovered only on Windows, so those are on a slave in this process, which has the real core.</summary>
    public static async IAsyncEnumerable<Figure> BulkAsync(Deployment lab)
    {
        const int Vms = 4000;
        await lab.ControllerAsync();
        using CancellationTokenSource stop = new();
        Inventory inventory = new()
        {
            Vms =
            {
                Enumerable
                    .Range(0, Vms)
                    .Select(vm => new HostedVm
                    {
                        Id = $"{Guid.NewGuid()}",
                        Name = $"vm{vm}",
                        Running = true,
                    }),
            },
        };
        Task slave = InProcessSlave.RunAsync(lab, "host", tenants: 1, inventory, stop.Token);
        await lab.StagesAsync(1);
        Task RulesAsync(Func<uint, bool> expected) =>
            lab.UntilAsync(async () => expected((await lab.Admin.GetStatusAsync(new())).Stages.Single().Rules));
        Func<Task<double>> Run(int flows, string file) =>
            async () =>
            {
                await lab.ApplyAsync("version: 1");
                await RulesAsync(rules => rules <= 1);
                double ms = await Runs.MillisecondsAsync(() => lab.ApplyAsync(file));
                await RulesAsync(rules => rules >= flows);
                return flows / ms;
            };
        double[][] each = await Runs.InTurnAsync(
            15,
            Run(Vms, "{version: 1, policies: [{name: each, match: {vms: ['vm*']}, per: vm, max: 500 IOPS}]}")
        );
        double[][] listed = await Runs.InTurnAsync(3, Run(Flows, Policies(Flows)));
        await stop.CancelAsync();
        await slave;
        yield return Figure
            .Median("Rules, each with a queue and a ceiling, into the core: 4,000 VMs", each[0], "k/s")
            .AtLeast(130);
        yield return Figure.Median("  10,000 policies in one file", listed[0], "k/s").AtLeast(130);
    }

    public static async IAsyncEnumerable<Figure> TenThousandAsync(Deployment lab)
    {
        string disk = lab.Folder("disk", disks: 0);
        for (int index = 0; index < Flows / 2; index++)
        {
            using FileStream sparse = File.OpenWrite($"{disk}/disk{index}.vhdx");
            sparse.SetLength(DiskBytes);
        }

        Child controller = await lab.ControllerAsync();
        Child slave = await lab.SlaveAsync("host", "server", disk);
        await lab.StagesAsync(1);
        int[] processes = [controller.Id, slave.Id, lab.StageProcesses().Values.Single()];
        double[] Megabytes() => [.. processes.Select(process => Runs.Status($"/proc/{process}", "RssAnon") / 1024)];
        List<SafeFileHandle> files = [];
        async Task OpenAsync(int count)
        {
            await lab.ApplyAsync(Policies(count));
            files.AddRange(
                Enumerable
                    .Range(files.Count, (count / 2) - files.Count)
                    .Select(index =>
                        File.OpenHandle(lab.PathOf($"host/disk{index}.vhdx"), FileMode.Open, FileAccess.ReadWrite)
                    )
            );
        }

        try
        {
            double[] idle = Megabytes();
            await OpenAsync(10);
            await TrafficAsync(lab, files);
            double[] warm = Megabytes();
            await OpenAsync(Flows);
            yield return Figure.AtMost("Statistics for 10,000 busy flows", await TrafficAsync(lab, files), 0.4, "MB/s");
            double[] more = [.. Megabytes().Zip(idle, (now, before) => now - before)];
            yield return Figure.AtMost(
                "  with 5% of them busy",
                await TrafficAsync(lab, files[..(files.Count / 20)]),
                0.04,
                "MB/s"
            );
            yield return Figure.AtMost(
                "Memory for 10,000 flows, above the idle process: the controller",
                more[0],
                17,
                "MB"
            );
            yield return Figure.AtMost("  the slave and the stage", more[1] + more[2], 10, "MB");
            yield return new Figure("  of which the stage", more[2], "MB");
            yield return new Figure("  what all three take for 10 flows", warm.Sum() - idle.Sum(), "MB");

            await lab.SlaveAsync("other", "server", lab.Folder("disk2", disks: 0), share: "Y");
            await lab.StagesAsync(2);
            yield return Figure.AtMost(
                "Statistics when each ceiling is divided between two stages",
                await TrafficAsync(lab, files),
                0.4,
                "MB/s"
            );
            yield return Figure.AtMost(
                "  with 5% of them busy",
                await TrafficAsync(lab, files[..(files.Count / 20)]),
                0.04,
                "MB/s"
            );
            int changes = 0;
            double[][] runs = await Runs.InTurnAsync(31, () => ChangeAsync(lab, ++changes));
            yield return Figure
                .Median("One ceiling of 10,000 changed, stored and acknowledged by two stages", runs[0], "ms")
                .AtMost(20);
            await lab.Admin.ExportAsync(new());
            runs = await Runs.InTurnAsync(3, () =>
                Runs.MillisecondsAsync(() => lab.ApplyAsync(Policies(Flows, 2000 + ++changes)))
            );
            yield return Figure.Median("  the same by applying the whole file", runs[0], "ms").AtMost(20);
        }
        finally
        {
            files.ForEach(file => file.Dispose());
        }
    }

    private static string Policies(int count, int firstIops = 1000) =>
        $"version: 1\npolicies:\n{string.Concat(Enumerable.Range(0, count).Select(index => $"- {{name: p{index}, match: {{disks: [disk{index / 2}.vhdx], operations: [{(index % 2 == 0 ? "read" : "write")}]}}, max: {(index == 0 ? firstIops : 1000)} IOPS}}\n"))}";

    private static async Task<double> ChangeAsync(Deployment lab, int change)
    {
        await Task.Delay(100);
        Stopwatch watch = Stopwatch.StartNew();
        ApplyReply reply = await lab.Admin.SetCeilingAsync(
            new()
            {
                Policy = "p0",
                Max = { $"{1000 + change} IOPS" },
                TimeoutMs = 20_000,
            }
        );
        return reply is { Accepted: true, StagesInForce: 2, Changes.Count: 1 }
            ? watch.Elapsed.TotalMilliseconds
            : throw new InvalidOperationException($"{reply}");
    }

    /// <summary>What the slaves send in a second, by TCP's own count, while the files take turns at reads and writes of 4 to 32 KB.</summary>
    private static async Task<double> TrafficAsync(Deployment lab, List<SafeFileHandle> files)
    {
        async Task<double> SentAsync() =>
            BytesSent()
                .Matches(await lab.RunAsync("ss", "--tcp", "--info", "dport", "=", $":{lab.Controller.Port}"))
                .Sum(match => Runs.Number(match.Groups[1].Value));
        Stopwatch clock = Stopwatch.StartNew();
        int turns = 0;
        void Load()
        {
            byte[] block = new byte[32 << 10];
            while (clock.Elapsed.TotalSeconds < 3 + Seconds)
            {
                SafeFileHandle file = files[Interlocked.Increment(ref turns) % files.Count];
                RandomAccess.Write(file, block.AsSpan(0, Random.Shared.Next(1, 9) << 12), 0);
                RandomAccess.Read(file, block.AsSpan(0, Random.Shared.Next(1, 9) << 12), 0);
            }
        }

        Task load = Task.WhenAll(
            Enumerable.Range(0, 2).Select(_ => Task.Factory.StartNew(Load, TaskCreationOptions.LongRunning))
        );
        await Task.Delay(TimeSpan.FromSeconds(3));
        (double before, double from, int turnsBefore) = (await SentAsync(), clock.Elapsed.TotalSeconds, turns);
        await load;
        (double sent, double seconds) = (await SentAsync() - before, clock.Elapsed.TotalSeconds - from);
        return sent > 0 && turns - turnsBefore > files.Count * seconds
            ? sent / seconds / 1e6
            : throw new InvalidOperationException(
                $"{sent} bytes were sent, and {turns - turnsBefore} turns taken in {seconds} s"
            );
    }

    [GeneratedRegex("bytes_sent:([0-9]+)")]
    private static partial Regex BytesSent();
}
