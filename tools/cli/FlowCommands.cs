using System.CommandLine;
using IOFlow.Protocol.Admin;
using Spectre.Console;

namespace IOFlow.Cli;

/// <summary>flows and top.</summary>
internal static class FlowCommands
{
    private static readonly string[] Headings =
    [
        "VM",
        "DISK",
        "SHARE",
        "POLICY",
        ">IOPS",
        ">NORM",
        ">MB/s",
        ">HELD ms",
        ">DEV ms",
        "LIMIT",
        "STATUS",
    ];

    public static Command Flows()
    {
        Command command = new("flows", "List the flows of the last minute, the busiest first.")
        {
            Output.Json,
            ControllerOptions.All,
        };
        command.SetAction(
            async (arguments, _) =>
                Print(
                    await ListAsync(ControllerOptions.Connect(arguments)),
                    arguments.GetValue(Output.Json),
                    oneLine: false
                )
        );
        return command;
    }

    public static Command Top()
    {
        Option<uint> count = new("--count")
        {
            Description = "Stop after this many updates. Default: run until Ctrl-C.",
            HelpName = "N",
        };
        Command command = new("top", "Show the busiest flows, updated every second.")
        {
            count,
            Output.Json,
            ControllerOptions.All,
        };
        command.SetAction(
            async (arguments, _) =>
            {
                IAsyncEnumerable<ListFlowsReply> updates = WatchAsync(
                    ControllerOptions.Connect(arguments),
                    arguments.GetValue(count)
                );
                if (!arguments.GetValue(Output.Json) && !Console.IsOutputRedirected)
                {
                    await ShowLiveAsync(updates);
                    return;
                }

                await foreach (ListFlowsReply update in updates)
                {
                    Print(update, arguments.GetValue(Output.Json), oneLine: true);
                }
            }
        );
        return command;
    }

    private static async Task<ListFlowsReply> ListAsync(Administration.AdministrationClient controller) =>
        await controller.ListFlowsAsync(new ListFlowsRequest(), ControllerOptions.Patience());

    private static async IAsyncEnumerable<ListFlowsReply> WatchAsync(
        Administration.AdministrationClient controller,
        uint count
    )
    {
        using StopSignal stop = new();
        do
        {
            yield return await ListAsync(controller);
        } while (--count != 0 && await Task.WhenAny(Task.Delay(1000), stop.Received) != stop.Received);
    }

    private static Task ShowLiveAsync(IAsyncEnumerable<ListFlowsReply> updates) =>
        AnsiConsole
            .Live(Text.Empty)
            .StartAsync(async screen =>
            {
                await foreach (ListFlowsReply update in updates)
                {
                    string totals =
                        $"{DateTime.Now:T}  {update.Flows.Count} flows  {update.Flows.Sum(flow => flow.Iops):N0} IOPS  "
                        + $"{update.Flows.Sum(flow => flow.BytesPerSecond) / (1 << 20):N1} MB/s  (Ctrl-C ends)";
                    screen.UpdateTarget(
                        new Rows(
                            new Text(totals),
                            Table(update.Flows.Take(Math.Max(1, AnsiConsole.Profile.Height - 4)))
                        )
                    );
                }
            });

    private static void Print(ListFlowsReply reply, bool json, bool oneLine)
    {
        if (json)
        {
            Output.WriteJson(reply, oneLine);
        }
        else if (reply.Flows.Count == 0)
        {
            Output.Message("No IO in the last minute.");
        }
        else
        {
            Output.Write(Table(reply.Flows));
        }
    }

    private static Table Table(IEnumerable<Flow> flows) =>
        Output.Table(
            Headings,
            flows.Select(flow =>
                (string[])
                    [
                        Output.Opener(flow.Vm, flow.User, flow.Host),
                        flow.Disk,
                        flow.Share,
                        flow.Policy,
                        $"{flow.Iops:0}",
                        $"{flow.NormalizedIops:0}",
                        $"{flow.BytesPerSecond / (1 << 20):0.0}",
                        $"{flow.HeldMs:0.0}",
                        $"{flow.DeviceMs:0.0}",
                        flow.WouldHoldIops > 0 ? $"would hold {flow.WouldHoldIops:0}/s" : flow.Limit,
                        flow.Status,
                    ]
            )
        );
}
