using IOFlow.Lab;

namespace IOFlow.Bench;

/// <summary>Policy changes under load, on a controller and three slaves.</summary>
internal static class ApplyExperiments
{
    private const int Changes = 30;

    public static async IAsyncEnumerable<Figure> RunAsync(Deployment lab)
    {
        await lab.TwoHostsAsync(lab.Folder("disk"));
        (string host1, string host2) = (lab.PathOf("host1"), lab.PathOf("host2"));
        static string Policy(int run) =>
            Deployment.Policy(
                $"policies: [{{name: tenant, match: {{vms: [vm1, vm2]}}, max: {2000 + (run % 2 * 2000)} IOPS}}]"
            );
        await lab.ApplyAsync(Policy(1));
        Child load = lab.StartFio(new(1, host1, 32), new(2, host2, 32));
        await lab.UntilAsync(async () => (await lab.FlowsAsync()).Count(flow => flow.Iops > 0) == 2);

        double[] command = await TimeAsync(run =>
            lab.IOFlow("apply", lab.Write("next.yaml", Policy(run)), "--state", lab.State).SucceedAsync()
        );
        yield return Figure.Median("ioflow apply under load, from start to exit", command, "ms").AtMost(200);
        double[] call = await TimeAsync(run => lab.ApplyAsync(Policy(run)));
        yield return Figure.Median("The same as a gRPC call, stored and acknowledged", call, "ms");
        await load.StopAsync();

        yield return new Figure(
            "Written and verified by fio across 1,000 changes",
            await lab.VerifyAcrossChangesAsync(1000, host1, host2) / (1 << 20),
            "MB"
        );
        yield return Figure.AtMost("Forced releases", await lab.ForcedReleasesAsync(), 0, "");
    }

    private static async Task<double[]> TimeAsync(Func<int, Task> apply)
    {
        List<double> milliseconds = [];
        for (int run = 0; run < Changes; run++)
        {
            await Task.Delay(100);
            milliseconds.Add(await Runs.MillisecondsAsync(() => apply(run)));
        }

        return [.. milliseconds];
    }
}
