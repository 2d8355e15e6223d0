using IOFlow.Lab;

namespace IOFlow.Bench;

/// <summary>A latency target over real SMB, through a switch whose port is flooded in the small direction.</summary>
internal static class LatencyExperiments
{
    private const double Seconds = 10;
    private const double WarmUp = 1;
    private const int Pairs = 5;

    private static readonly string Target = Deployment.Policy(
        "policies: [{name: database, match: {vms: vm1}, latency: 10 ms}]"
    );

    public static async IAsyncEnumerable<Figure> RunAsync(Deployment lab)
    {
        // Four machines share these processors. What is not on a request's way gets the last, and would else delay it.
        await lab.PinAsync(Environment.ProcessId, Math.Max(1, Processors.All & ~Processors.Last));
        SwitchedPath path = await SwitchedPath.StartAsync(lab);
        await Task.WhenAll(path.Bystanders.Select(process => lab.PinAsync(process.Id, Processors.Last)));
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
            await lab.PinAsync(flood.Id, Processors.Last);
            (long Requests, long Responses) before = await path.MarkedAsync();
            List<(double None, double Ours)> pairs = [];
            while (pairs.Count < Pairs)
            {
                pairs.Add(
                    (
                        (await RunAsync(Deployment.Policy(""), Job(1, operation)))[0].P99Ms,
                        (await RunAsync(Target, Job(1, operation)))[0].P99Ms
                    )
                );
            }

            (requests, responses) = await path.MarkedAsync();
            yield return Figure.Median(
                $"Beside a flood, {operation}s with no policy: p99",
                pairs.Select(pair => pair.None),
                "ms"
            );
            yield return Figure.Median("  with a target of 10 ms", pairs.Select(pair => pair.Ours), "ms");
            yield return Figure.Median("  lower by", pairs.Select(pair => pair.None / pair.Ours), "times").AtLeast(6);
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

        await lab.PinAsync(Environment.ProcessId, Processors.All);
    }
}
