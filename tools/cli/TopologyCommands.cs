using System.CommandLine;
using IOFlow.Policies.Language;
using IOFlow.Protocol.Admin;

namespace IOFlow.Cli;

/// <summary>topology, and its apply and export.</summary>
internal static class TopologyCommands
{
    public static Command Create()
    {
        Option<bool> dot = new("--dot") { Description = "Print a graph for Graphviz." };
        Command command = new("topology", "Show the VMs, stages, links and devices, and what floors reserve of each.")
        {
            Output.Json,
            dot,
            ControllerOptions.All,
            Apply(),
            Export(),
        };
        command.Validators.Add(result =>
        {
            if (result.GetValue(dot) && result.GetValue(Output.Json))
            {
                result.AddError("give --json or --dot, not both");
            }
        });
        command.SetAction(
            async (arguments, _) =>
            {
                GetTopologyReply graph = await ControllerOptions
                    .Connect(arguments)
                    .GetTopologyAsync(new GetTopologyRequest(), ControllerOptions.Patience());
                if (arguments.GetValue(Output.Json))
                {
                    Output.WriteJson(graph);
                }
                else if (arguments.GetValue(dot))
                {
                    TopologyGraph.Lines(graph).ToList().ForEach(Output.Result);
                }
                else
                {
                    Print(graph);
                }
            }
        );
        return command;
    }

    internal static string Bandwidth(double bytesPerSecond) =>
        bytesPerSecond * 8 >= 1e9 ? $"{bytesPerSecond * 8 / 1e9:0.##} Gbps" : $"{bytesPerSecond * 8 / 1e6:0.##} Mbps";

    internal static string Percent(double part) => $"{part * 100:0.#}%";

    private static Command Apply()
    {
        Argument<string> file = new("FILE") { Description = "A topology file: YAML or JSON." };
        Option<bool> dryRun = new("--dry-run") { Description = "Check it, and change nothing." };
        Option<bool> force = new("--force") { Description = "Overwrite another's edit unseen." };
        Command command = new("apply", "Replace the declared links and devices.")
        {
            file,
            dryRun,
            force,
            Output.Json,
            ControllerOptions.All,
        };
        command.SetAction(
            async (arguments, _) =>
            {
                string path = arguments.GetRequiredValue(file);
                SetTopologyRequest request = new()
                {
                    Document = PolicyText.Read(path),
                    DryRun = arguments.GetValue(dryRun),
                    Force = arguments.GetValue(force),
                };
                SetTopologyReply reply = await ControllerOptions
                    .Connect(arguments)
                    .SetTopologyAsync(request, ControllerOptions.Patience());
                PolicyText.Report(path, reply.Problems);
                if (arguments.GetValue(Output.Json))
                {
                    Output.WriteJson(reply);
                }

                Output.Message(
                    !reply.Accepted
                        ? "Refused; the topology is unchanged."
                        : $"Links: {reply.Links}. Devices: {reply.Devices}. {(request.DryRun ? "Dry run; nothing was changed." : "Stored.")}"
                );
                return reply.Accepted ? ExitCode.Done : ExitCode.Failed;
            }
        );
        return command;
    }

    private static Command Export()
    {
        Command command = new("export", "Print the topology file that was last applied.") { ControllerOptions.All };
        command.SetAction(
            async (arguments, _) =>
                Console.Out.Write(
                    (
                        await ControllerOptions
                            .Connect(arguments)
                            .ExportTopologyAsync(new ExportTopologyRequest(), ControllerOptions.Patience())
                    ).Document
                )
        );
        return command;
    }

    private static void Print(GetTopologyReply graph)
    {
        static string List(IEnumerable<string> names) => string.Join(", ", names);
        (string[] Headings, string[][] Rows)[] tables =
        [
            (["VM", "HOST", "SHARES"], [.. graph.Vms.Select(vm => new[] { vm.Name, vm.Host, List(vm.Shares) })]),
            (
                ["HOST", "STAGE", "ROLE", "SHARES", "STATUS"],
                [
                    .. graph.Stages.Select(stage =>
                        new[]
                        {
                            stage.Host,
                            stage.Stage,
                            stage.Role,
                            List(stage.Shares.Concat(stage.Attachments)),
                            stage.Status,
                        }
                    ),
                ]
            ),
            (
                ["FROM", "TO", ">BANDWIDTH", ">RESERVED", ">USED", ">RESERVED BACK", ">USED BACK"],
                [
                    .. graph.Links.Select(link =>
                        new[]
                        {
                            link.From,
                            link.To,
                            Bandwidth(link.CapacityBytesPerSecond),
                            Percent(link.Forward.Reserved),
                            Percent(link.Forward.BytesPerSecond / link.CapacityBytesPerSecond),
                            Percent(link.Backward.Reserved),
                            Percent(link.Backward.BytesPerSecond / link.CapacityBytesPerSecond),
                        }
                    ),
                ]
            ),
            (
                ["DEVICE", "CAPACITY", ">RESERVED", "SHARE", "SERVER", "ORDERED AT", "BECAUSE"],
                [
                    .. from device in graph.Devices
                    let capacity = new Rates(device.CapacityIops, device.CapacityBytesPerSecond)
                    from share in device.Shares
                    select new[]
                    {
                        device.Name,
                        $"{capacity}",
                        capacity.IsZero ? "" : Percent(device.Reserved),
                        share.Name,
                        List(share.Servers),
                        share.OrderedAt,
                        share.Reason,
                    },
                ]
            ),
        ];
        foreach ((string[] headings, string[][] rows) in tables.Where(table => table.Rows.Length > 0))
        {
            Output.Write(Output.Table(headings, rows));
            Output.Result("");
        }

        if (graph.Links.Count == 0)
        {
            Output.Message(
                "No links are declared, so floors are admitted against devices alone; see 'ioflow topology apply'."
            );
        }
    }
}
