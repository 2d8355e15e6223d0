using IOFlow.Lab;

namespace IOFlow.Bench;

/// <summary>Ceilings, on this machine's own disk.</summary>
internal static class CeilingExperiments
{
    /// <summary>From a cold start, with no warm-up: the bucket's first burst counts.</summary>
    public static async IAsyncEnumerable<Figure> OneStageAsync(Deployment lab)
    {
        await lab.UpAsync(Deployment.Policy(""), lab.Folder("disk"));
        (int Rate, string Unit, string Options)[] cases =
        [
            (100, "IOPS", ""),
            (1000, "IOPS", "rw=randwrite"),
            (4000, "IOPS", "rw=randrw"),
            (16000, "IOPS", ""),
            (1, "MB/s", "bs=8k"),
            (16, "MB/s", "bs=64k rw=write"),
            (128, "MB/s", "bs=256k"),
        ];
        foreach ((int rate, string unit, string options) in cases)
        {
            await lab.ApplyAsync(
                Deployment.Policy($"policies: [{{name: at{rate}, match: {{vms: [vm1]}}, max: {rate} {unit}}}]")
            );
            FioResult vm = (await lab.FioAsync(15, 0, new FioJob(1, lab.PathOf("up"), 32, options)))[0];
            yield return Figure.Near(
                $"Ceiling of {rate} {unit}",
                unit == "IOPS" ? vm.Iops : vm.MegabytesPerSecond,
                rate,
                unit,
                0.5
            );
            yield return new Figure("  deviation of its rate over 100 ms", vm.Unevenness * 100, "%");
        }

        yield return Figure.AtMost("Forced releases", await lab.ForcedReleasesAsync(), 0, "");
    }

    public static async IAsyncEnumerable<Figure> SeveralStagesAsync(Deployment lab)
    {
        const int Ceiling = 4000;
        await lab.TwoHostsAsync(lab.Folder("disk"));
        await lab.SlaveAsync("other", "server", lab.Folder("disk2"), share: "Y");
        await lab.StagesAsync(4);
        await lab.ApplyAsync(
            Deployment.Policy(
                $"policies: [{{name: tenant, match: {{vms: [vm1..4], shares: [X, Y]}}, max: {Ceiling} IOPS}}]"
            )
        );
        (string host1, string host2, string other) = (lab.PathOf("host1"), lab.PathOf("host2"), lab.PathOf("other"));

        FioResult[] vms = await lab.FioAsync(
            15,
            0,
            new(1, host1, 32),
            new(2, host1, 8),
            new(3, host2, 2),
            new(4, other, 64)
        );
        yield return Figure.Near(
            "One ceiling, four busy VMs on three stages and two shares",
            vms.Sum(vm => vm.Iops),
            Ceiling,
            "IOPS",
            2
        );
        yield return Figure.Near("  the least of the four", vms.Min(vm => vm.Iops), Ceiling / 4, "IOPS", 5);

        vms = await lab.FioAsync(15, 0, new(1, host1, 32), new(2, host2, 4, "rate_iops=500 rate_process=poisson"));
        yield return Figure.Near(
            "One ceiling, a busy VM and one of 500 IOPS on another host",
            vms.Sum(vm => vm.Iops),
            Ceiling,
            "IOPS",
            2
        );
        yield return Figure.Near("  the light VM", vms[1].Iops, 500, "IOPS", 5);

        vms = await lab.FioAsync(15, 0, new FioJob(3, host2, 32));
        yield return Figure.AtLeast("One ceiling, a lone busy VM", vms[0].Iops, 0.95 * Ceiling, "IOPS");
        yield return Figure.AtMost("Forced releases", await lab.ForcedReleasesAsync(), 0, "");
    }
}
