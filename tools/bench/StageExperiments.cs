using IOFlow.Lab;

namespace IOFlow.Bench;

/// <summary>What a FUSE stage and its slave cost, busy and idle.</summary>
internal static class StageExperiments
{
    private const int Queues = 120;

    /// <summary>Both sides of a pair run at once on one processor, so that they meet the same disturbances.</summary>
    public static async IAsyncEnumerable<Figure> OverheadAsync(Deployment lab)
    {
        string ram = await lab.RamDiskAsync("ram", Queues, megabytes: 1);
        IEnumerable<string> policies = Enumerable
            .Range(0, Queues)
            .Select(disk => $"{{name: p{disk}, match: {{disks: [disk{disk}.vhdx]}}, min: 10 IOPS, max: 1000000 IOPS}}");
        await lab.UpAsync(Deployment.Policy($"policies: [{string.Join(", ", policies)}]"), ram);
        Dictionary<string, int> stages = new() { ["up"] = lab.StageProcesses()[lab.PathOf("up")] };
        foreach (string name in (string[])["bare", "twin"])
        {
            stages[name] = lab.Start(
                Runs.Native("ioflow-fuse-bare"),
                "--role",
                "server",
                "--host",
                name,
                "--share",
                "X",
                "--backing",
                ram,
                "--mount",
                lab.PathOf(name),
                "--socket",
                lab.PathOf($"{name}.socket")
            ).Id;
            await lab.UntilAsync(() => Task.FromResult(lab.Mounts().Contains(lab.PathOf(name))));
        }

        foreach (int process in stages.Values.Append(Environment.ProcessId))
        {
            await lab.PinAsync(process, Processors.Last);
        }

        async Task<(double Ratio, double Ours, double Bare)> PairAsync(string name, int bytes)
        {
            FioJob Job(string stage) =>
                new(
                    1,
                    lab.PathOf(stage),
                    8,
                    $"bs={bytes} size={Queues}m file_service_type=random {string.Join(' ', Enumerable.Range(1, Queues - 1).Select(disk => $"filename={lab.PathOf(stage)}/disk{disk}.vhdx"))}"
                );
            double[] Seconds() => [Runs.ProcessorSeconds(stages[name]), Runs.ProcessorSeconds(stages["bare"])];
            double[] before = Seconds();
            FioResult[] pair = await lab.FioAsync(1.5, 0, Job(name), Job("bare"));
            double[] each =
            [
                .. Seconds().Select((after, side) => 1e6 * (after - before[side]) * bytes / pair[side].Bytes),
            ];
            return (100 * pair[0].MegabytesPerSecond / pair[1].MegabytesPerSecond, each[0], each[1]);
        }

        foreach (int bytes in (int[])[512, 4096, 16384, 65536])
        {
            (double Ratio, double Ours, double Bare)[][] runs = await Runs.InTurnAsync(
                5,
                () => PairAsync("up", bytes),
                () => PairAsync("twin", bytes)
            );
            yield return Figure
                .Median(
                    $"{Queues} queues, reads of {bytes / 1024.0} KB, against the core bypassed",
                    runs[0].Select(run => run.Ratio),
                    "%"
                )
                .AtLeast(98);
            yield return Figure.Median("  noise: the core bypassed in both", runs[1].Select(run => run.Ratio), "%");
            yield return Figure.Median(
                "  the stage's processor time for a request",
                runs[0].Select(run => run.Ours),
                "us"
            );
            yield return Figure.Median("  the same with the core bypassed", runs[0].Select(run => run.Bare), "us");
        }

        await lab.PinAsync(Environment.ProcessId, Processors.All);
        yield return Figure.AtLeast(
            "Queues that served IO",
            (await lab.FlowsAsync()).DistinctBy(flow => flow.Policy).Count(),
            Queues,
            ""
        );
    }

    public static async IAsyncEnumerable<Figure> IdleAsync(Deployment lab)
    {
        const int SettlingSeconds = 90;
        const int Seconds = 30;
        await lab.ControllerAsync();
        Child slave = await lab.SlaveAsync("host", "server", lab.Folder("disk"));
        await lab.StagesAsync(1);
        await lab.ApplyAsync(
            Deployment.Policy("policies: [{name: p, match: {vms: [vm1]}, min: 100 IOPS, max: 500 IOPS}]")
        );
        await lab.FioAsync(1, 0, new FioJob(1, lab.PathOf("host"), 4));
        int stage = lab.StageProcesses().Values.Single();
        double Switches() =>
            Directory.GetDirectories($"/proc/{stage}/task").Sum(thread => Runs.Status(thread, "ctxt_switches"));

        // For about a minute .NET goes on compiling the slave's code.
        double atFirst = Runs.ProcessorSeconds(slave.Id);
        await Task.Delay(TimeSpan.FromSeconds(SettlingSeconds));
        (double seconds, double switches) = (Runs.ProcessorSeconds(slave.Id), Switches());
        await Task.Delay(TimeSpan.FromSeconds(Seconds));
        yield return Figure.AtMost(
            "An idle host: the slave's part of a core",
            100 * (Runs.ProcessorSeconds(slave.Id) - seconds) / Seconds,
            0.5,
            "%"
        );
        yield return new Figure("  in the 90 s before that", 100 * (seconds - atFirst) / SettlingSeconds, "%");
        yield return new Figure(
            "  the stage's wake-ups, as it answers the slave",
            (Switches() - switches) / Seconds,
            "/s"
        );
        slave.Send(Signal.Stop);
        await Task.Delay(100);
        switches = Switches();
        await Task.Delay(TimeSpan.FromSeconds(5));
        yield return Figure.AtMost("  its wake-ups in 5 s with the slave paused", Switches() - switches, 0, "");
    }
}
