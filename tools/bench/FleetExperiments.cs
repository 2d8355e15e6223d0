using System.Diagnostics;
using IOFlow.Lab;
using IOFlow.Protocol;

namespace IOFlow.Bench;

/// <summary>A real controller, and 1,000 slaves in this process.</summary>
internal static class FleetExperiments
{
    private const int Slaves = 1000;
    private const int Tenants = 10;
    private const int Seconds = 15;

    public static async IAsyncEnumerable<Figure> RunAsync(Deployment lab)
    {
        Child controller = await lab.ControllerAsync();
        await lab.ApplyAsync(RoundExperiments.Policies(Tenants, 100_000));
        using CancellationTokenSource stop = new();
        List<Task> slaves = [];
        try
        {
            // In groups, as a roll-out would add them.
            while (slaves.Count < Slaves)
            {
                slaves.AddRange(
                    Enumerable
                        .Range(slaves.Count, 100)
                        .Select(host =>
                            Task.Run(() =>
                                InProcessSlave.RunAsync(lab, $"hv{host}", Tenants, inventory: null, stop.Token)
                            )
                        )
                );
                await AllOkAsync(lab, slaves.Count);
            }

            await Task.Delay(TimeSpan.FromSeconds(2));
            double[] before = [.. await RoundsAsync(lab), Runs.ProcessorSeconds(controller.Id)];
            await Task.Delay(TimeSpan.FromSeconds(Seconds));
            double[] since =
            [
                .. (await RoundsAsync(lab))
                    .Append(Runs.ProcessorSeconds(controller.Id))
                    .Zip(before, (now, then) => now - then),
            ];
            yield return Figure.AtLeast(
                "1,000 slaves over gRPC, 10,000 flows with no real IO: rounds",
                since[0] / Seconds,
                1,
                "/s"
            );
            yield return Figure.AtMost("  late ones", since[2], 0, "");
            yield return new Figure("  a round's mean time", 1000 * since[1] / since[0], "ms");
            yield return new Figure("  the controller's part of a core", 100 * since[3] / Seconds, "%");
            double[][] runs = await Runs.InTurnAsync(3, async () =>
            {
                await controller.StopAsync(Signal.Kill);
                Stopwatch watch = Stopwatch.StartNew();
                controller = await lab.ControllerAsync();
                await AllOkAsync(lab, Slaves);
                return watch.Elapsed.TotalSeconds;
            });
            yield return Figure
                .Median("  from a kill until a new controller has them all up to date", runs[0], "s")
                .AtMost(10);
        }
        finally
        {
            await stop.CancelAsync();
            await Task.WhenAll(slaves);
        }
    }

    private static Task AllOkAsync(Deployment lab, int count) =>
        lab.UntilAsync(async () =>
        {
            await Task.Delay(200);
            return (await lab.Admin.GetStatusAsync(new())).Stages.Count(stage => stage.Status == Statuses.Ok) == count;
        });

    /// <summary>The rounds, their seconds, and the late ones.</summary>
    private static async Task<double[]> RoundsAsync(Deployment lab)
    {
        using HttpClient client = new() { DefaultRequestHeaders = { Authorization = new("Bearer", lab.Token) } };
        string[][] lines =
        [
            .. (await client.GetStringAsync(new Uri(lab.Controller, "metrics")))
                .Split('\n')
                .Select(line => line.Split(' ')),
        ];
        return
        [
            .. ((string[])["rounds", "round_seconds", "late_rounds"]).Select(name =>
                Runs.Number(lines.Single(words => words[0] == $"ioflow_{name}_total")[1])
            ),
        ];
    }
}
