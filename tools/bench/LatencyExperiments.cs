using IOFlow.Lab;

namespace IOFlow.Bench;

/// <summary>A latency target over real SMB, through a switch whose port is flooded in the small direction.</summary>
internal static class LatencyExperiments
{
    private const double Seconds = 15;
    private const double WarmUp = 2;

    private static readonly string Target = Deployment.Policy(
        "policies: [{name: database, match: {vms: vm1}, latency: 10 ms}]"
    );

    public static async IAsyncEnumerable<Figure> RunAsync(Deployment lab)
    {
        SwitchedPath path = await SwitchedPath.StartAsync(lab);
        FioJob Job(int vm, string operation) => new(vm, path.Mount, 1, $"rw=rand{operation} rate_iops=100");
        async Task<FioResult[]> RunAsync(string policy, params FioJob[] jobs)
        {
            await lab.ApplyAsync(policy);
            return await lab.FioAsync(Seconds, WarmUp, jobs);
        }

        yield return new Figure(
            "Reads on an idle network: p99",
            (await RunAsync(Target, Job(1, "read")))[0].P99Ms,
            "ms"
        );
        (long requests, long responses) = await path.MarkedAsync();
        yield return Figure.AtMost("  packets marked", requests + responses, 0, "");

        foreach (string operation in (string[])["read", "write"])
        {
            Child flood = path.Flood(towardsServer: operation == "read");
            FioResult none = (await RunAsync(Deployment.Policy(""), Job(1, operation)))[0];
            (long Requests, long Responses) before = await path.MarkedAsync();
            FioResult ours = (await RunAsync(Target, Job(1, operation)))[0];
            (requests, responses) = await path.MarkedAsync();
            yield return new Figure($"Beside a flood, {operation}s with no policy: p99", none.P99Ms, "ms");
            yield return new Figure("  with a target of 10 ms", ours.P99Ms, "ms");
            yield return Figure.AtLeast("  lower by", none.P99Ms / ours.P99Ms, 6, "times");
            yield return new Figure("  packets marked towards the server", requests - before.Requests, "");
            yield return new Figure("  packets marked towards the client", responses - before.Responses, "");
            if (operation == "read")
            {
                FioResult[] both = await RunAsync(Target, Job(1, operation), Job(2, operation));
                yield return new Figure("  sharing its connection with a second VM: p99", both[0].P99Ms, "ms");
                yield return new Figure("  the second VM, which has no target: p99", both[1].P99Ms, "ms");
            }

            await flood.StopAsync();
        }
    }
}
