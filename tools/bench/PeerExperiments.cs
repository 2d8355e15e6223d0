using IOFlow.Lab;

namespace IOFlow.Bench;

/// <summary>A FUSE stage beside bindfs and QEMU, all with direct IO on one file of this machine's disk.</summary>
internal static class PeerExperiments
{
    private const int Depth = 32;

    public static async IAsyncEnumerable<Figure> PassthroughAsync(Deployment lab)
    {
        string disk = lab.Folder("disk", disks: 1, megabytes: 256);
        await lab.UpAsync(Deployment.Policy(""), disk);
        string bound = Directory.CreateDirectory(lab.PathOf("bindfs")).FullName;
        lab.Start("bindfs", "-f", "--multithreaded", "--forward-odirect=4096", disk, bound);
        await lab.UntilAsync(() => Task.FromResult(lab.Mounts().Contains(bound)));
        string nbd = await QemuAsync(lab, "plain", "--format=raw", $"{disk}/disk0.vhdx");
        foreach (int kilobytes in (int[])[4, 512])
        {
            Func<Task<double>> Run(string folder, string options = "") =>
                async () =>
                    (
                        await lab.FioAsync(
                            1.5,
                            0.25,
                            new FioJob(1, folder, Depth, $"bs={kilobytes}k size=256m {options}")
                        )
                    )[0].MegabytesPerSecond;
            double[][] runs = await Runs.InTurnAsync(5, Run(lab.PathOf("up")), Run(disk), Run(bound), Run(disk, nbd));
            yield return Figure.Median($"Reads of {kilobytes} KB at depth {Depth} through a stage", runs[0], "MB/s");
            yield return Figure.Median("  against the file itself", runs[0].Over(runs[1]), "times");
            yield return Figure.Median("  against bindfs", runs[0].Over(runs[2]), "times").AtLeast(1);
            yield return Figure.Median("  against qemu-nbd", runs[0].Over(runs[3]), "times").AtLeast(1);
        }
    }

    public static async IAsyncEnumerable<Figure> ThrottleAsync(Deployment lab)
    {
        string disk = lab.Folder("disk", disks: 1);
        await lab.UpAsync(Deployment.Policy(""), disk);

        // A busy hypervisor pauses this machine while it uses the disk from two processors, which shows in a p99.
        foreach ((int iops, bool pinned) in ((int, bool)[])[(100, false), (2000, false), (16000, false), (16000, true)])
        {
            foreach (int process in pinned ? lab.StageProcesses().Values.Append(Environment.ProcessId) : [])
            {
                await lab.PinAsync(process, Processors.Last);
            }

            await lab.ApplyAsync(
                Deployment.Policy($"policies: [{{name: at{iops}, match: {{vms: [vm1]}}, max: {iops} IOPS}}]")
            );
            string nbd = await QemuAsync(
                lab,
                $"{iops}-{pinned}",
                $"--object=throttle-group,id=g,x-iops-total={iops}",
                "--image-opts",
                $"driver=throttle,throttle-group=g,file.driver=raw,file.file.filename={disk}/disk0.vhdx"
            );

            // Long enough that one request is 0.05% of a run at most.
            double seconds = Math.Max(4, 2000.0 / iops);
            Func<Task<FioResult>> Run(string folder, string options = "") =>
                async () => (await lab.FioAsync(seconds, 1, new FioJob(1, folder, Depth, options)))[0];
            (double stolen, double all) = Processors.Ticks();
            FioResult[][] runs = await Runs.InTurnAsync(3, Run(lab.PathOf("up")), Run(disk, nbd));
            (double stolenNow, double allNow) = Processors.Ticks();
            IEnumerable<double> Errors(int side) => runs[side].Select(run => Math.Abs((100 * run.Iops / iops) - 100));
            Figure error = Figure.Median(
                $"QEMU's throttle group at {iops} IOPS{(pinned ? ", on one CPU" : "")}: error",
                Errors(1),
                "%"
            );
            Figure p99 = Figure.Median("  p99", runs[1].Select(run => run.P99Ms), "ms");
            yield return error;
            yield return p99;
            yield return Figure.Median("  a stage's error", Errors(0), "%").AtMost(Math.Max(0.1, error.Measured));
            yield return Figure.Median("  a stage's p99", runs[0].Select(run => run.P99Ms), "ms").AtMost(p99.Measured);
            yield return new Figure("  time taken by the hypervisor", 100 * (stolenNow - stolen) / (allNow - all), "%");
        }

        await lab.PinAsync(Environment.ProcessId, Processors.All);
    }

    /// <summary>Returns fio's options for it.</summary>
    private static async Task<string> QemuAsync(Deployment lab, string name, params string[] image)
    {
        string socket = lab.PathOf($"{name}.nbd");
        lab.Start(
            "qemu-nbd",
            [
                "--persistent",
                "--shared=4",
                "--read-only",
                "--cache=none",
                "--aio=native",
                $"--socket={socket}",
                .. image,
            ]
        );
        await lab.UntilAsync(() => Task.FromResult(File.Exists(socket)));
        return $"uid=0 ioengine=nbd uri=nbd+unix:///?socket={socket}";
    }
}
