using System.CommandLine;
using IOFlow.Policies.Language;
using IOFlow.Protocol.Admin;

namespace IOFlow.Cli;

/// <summary>status and forget.</summary>
internal static class StatusCommands
{
    public static Command Status()
    {
        Command command = new("status", "Show the policy generation, the stages and the shares.")
        {
            Output.Json,
            ControllerOptions.All,
        };
        command.SetAction(
            async (arguments, _) =>
            {
                GetStatusReply status = await ControllerOptions
                    .Connect(arguments)
                    .GetStatusAsync(new GetStatusRequest(), ControllerOptions.Patience());
                if (arguments.GetValue(Output.Json))
                {
                    Output.WriteJson(status);
                }
                else
                {
                    Print(status);
                }
            }
        );
        return command;
    }

    public static Command Forget()
    {
        Argument<string> host = new("HOST") { Description = "As 'ioflow status' shows it." };
        Command command = new("forget", "Stop waiting for the stages of a host that is gone.")
        {
            host,
            ControllerOptions.All,
        };
        command.SetAction(
            async (arguments, _) =>
            {
                ForgetHostRequest request = new() { Host = arguments.GetRequiredValue(host) };
                ForgetHostReply reply = await ControllerOptions
                    .Connect(arguments)
                    .ForgetHostAsync(request, ControllerOptions.Patience());
                Output.Result($"Stages forgotten: {reply.Stages}.");
            }
        );
        return command;
    }

    private static void Print(GetStatusReply status)
    {
        Output.Result(
            $"Generation {status.Generation}. Policies: {status.Policies}. Caps: {status.Caps}. Stages: {status.Stages.Count}. Controller {status.Version}.{(status.Mode == "observe" ? " Only observing." : "")}"
        );
        Output.Result("");
        Output.Write(
            Output.Table(
                [
                    "HOST",
                    "STAGE",
                    "ROLE",
                    "VERSION",
                    "SHARE",
                    ">GENERATION",
                    ">RULES",
                    ">HELD",
                    ">IN FLIGHT",
                    "SCANNERS",
                    "STATUS",
                    "BYPASSED",
                ],
                status.Stages.Select(stage =>
                    (string[])
                        [
                            stage.Host,
                            stage.Stage,
                            stage.Role,
                            stage.SlaveVersion == stage.StageVersion
                                ? stage.SlaveVersion
                                : $"{stage.SlaveVersion}, stage {stage.StageVersion}",
                            string.Join(", ", stage.Shares),
                            $"{stage.Generation}",
                            $"{stage.Rules}",
                            $"{stage.HeldNow}",
                            $"{stage.InFlightNow}",
                            string.Join(", ", stage.Scanners),
                            $"{stage.Status} {stage.Error}".TrimEnd(),
                            string.Join(
                                ", ",
                                stage
                                    .Bypassed.Where(reason => reason.Value > 0)
                                    .Select(reason => $"{reason.Key} {reason.Value}")
                            ),
                        ]
                )
            )
        );
        Output.Result("");
        Output.Write(
            Output.Table(
                ["SHARE", "CAPACITY", "FLOORS"],
                status.Shares.Select(share =>
                    (string[])
                        [
                            share.Name,
                            $"{new Rates(share.CapacityIops, share.CapacityBytesPerSecond)}",
                            share.FloorsVerified
                                ? $"{share.Reserved * 100:0.#}% reserved"
                                : "unverified: no capacity is declared or calibrated",
                        ]
                )
            )
        );
        status.Shares.Where(share => share.Learned is not null).ToList().ForEach(PrintCosts);
    }

    private static void PrintCosts(ShareStatus share)
    {
        static string Cell(LearnedCost cost) =>
            $"{cost.DeviceMs:0.####} {(cost.Error > 0.5 ? "(a guess)" : $"+-{cost.Error * 100:0}%")}";
        ILookup<uint, LearnedCost> bySize = share.Learned.Costs.ToLookup(cost => cost.Size);
        Output.Result("");
        Output.Result(
            $"Device time of a request on {share.Name}, in ms: "
                + (
                    share.Learned.SaturatedSeconds > 0
                        ? $"learned from {share.Learned.SaturatedSeconds} s of saturation."
                        : "only assumed, since it has not been saturated yet."
                )
                + string.Concat(bySize[0].Select(cost => $" A sequential run adds {Cell(cost)}."))
        );
        Output.Write(
            Output.Table(
                [">SIZE", ">RANDOM READ", ">RANDOM WRITE", ">SEQUENTIAL READ", ">SEQUENTIAL WRITE"],
                bySize.Where(row => row.Key > 0).Select(row => (string[])[$"{row.Key >> 10} KB", .. row.Select(Cell)])
            )
        );
    }
}
