using System.CommandLine;
using IOFlow.Policies.Language;
using IOFlow.Protocol;
using IOFlow.Protocol.Admin;
using IOFlow.Slave.Calibrating;

namespace IOFlow.Cli;

internal static class CalibrateCommand
{
    private static readonly Argument<string> Share = new("SHARE") { Description = "As 'ioflow status' shows it." };

    private static readonly Option<string?> Folder = new("--folder")
    {
        Description = "A folder on the share's device. Default: the share's own, at this machine's stage.",
        HelpName = "DIR",
    };

    private static readonly Option<int> Megabytes = new("--megabytes")
    {
        Description = "The scratch file's size; make it larger than the device's cache.",
        DefaultValueFactory = _ => 4096,
        HelpName = "N",
    };

    private static readonly Option<double> Seconds = new("--seconds")
    {
        Description = "How long each of the 24 loads runs.",
        DefaultValueFactory = _ => 4,
        HelpName = "N",
    };

    private static readonly Option<bool> Force = new("--force")
    {
        Description = "Take a result that is unsteady, or far from the last one.",
    };

    public static Command Create()
    {
        Command command = new("calibrate", "Measure a share's device, at full load, on a scratch file.")
        {
            Share,
            Folder,
            Megabytes,
            Seconds,
            Force,
            Output.Json,
            ControllerOptions.All,
        };
        Within(Megabytes, 16, 1 << 20);
        Within(Seconds, 0.1, 600);
        command.SetAction((arguments, _) => RunAsync(arguments));
        return command;
    }

    // Text that is no number at all is left to the parser's own message.
    private static void Within(Option option, double least, double most) =>
        option.Validators.Add(result =>
        {
            if (
                result.Tokens.Any(token =>
                    double.TryParse(token.Value, out double value)
                    && (token.Value.Contains(',') || !(value >= least && value <= most))
                )
            )
            {
                result.AddError($"{option.Name} must be from {least} to {most}, written without a comma");
            }
        });

    private static async Task RunAsync(ParseResult arguments)
    {
        Administration.AdministrationClient controller = ControllerOptions.Connect(arguments);
        string name = arguments.GetRequiredValue(Share);
        ShareStatus share = (
            await controller.GetStatusAsync(new GetStatusRequest(), ControllerOptions.Patience())
        ).Shares.FirstOrDefault(each => each.Name.Equals(name, StringComparison.OrdinalIgnoreCase))
            ?? throw new IOFlowException($"there is no share '{name}'; see 'ioflow status'");
        string folder = arguments.GetValue(Folder)
            ?? share
                .Locations.FirstOrDefault(at =>
                    at.Key.Equals(Environment.MachineName, StringComparison.OrdinalIgnoreCase)
                )
                .Value
            ?? throw new IOFlowException($"{Environment.MachineName} has no stage on '{name}'; give --folder");
        if (!Directory.Exists(folder))
        {
            throw new IOFlowException($"{folder} is not a folder; name one on the share's device with --folder");
        }

        using StopSignal stop = new();
        using CancellationTokenSource cancellation = new();
        Task<Calibration> run = new Calibrator(
            LoadTool.OfThisMachine,
            TimeSpan.FromSeconds(arguments.GetValue(Seconds)),
            Output.Message
        ).RunAsync(Path.GetFullPath(folder), arguments.GetValue(Megabytes), cancellation.Token);
        Task<string> ceiling = CeilingOnThisAccountAsync(controller, share.Name, cancellation.Token);
        Task first = await Task.WhenAny(run, stop.Received, ceiling);
        await cancellation.CancelAsync();
        if (first != run)
        {
            await ((Task)run).ConfigureAwait(ConfigureAwaitOptions.SuppressThrowing);
            throw new IOFlowException(
                first != ceiling ? "stopped; nothing has changed"
                : await ceiling == "squeeze"
                    ? $"IO on {share.Name} is held back for a latency target, which would be measured in place of the device; use the backing folder, or try again when that flow is idle"
                : $"this account's IO on {share.Name} is held to {await ceiling}, which would be measured in place of the device; use the backing folder, or exempt the account"
            );
        }

        SetCalibrationRequest request = new()
        {
            Share = share.Name,
            Calibration = await run,
            Force = arguments.GetValue(Force),
        };
        SetCalibrationReply reply = await controller.SetCalibrationAsync(request, ControllerOptions.Patience());
        if (arguments.GetValue(Output.Json))
        {
            Output.WriteJson(reply);
        }
        else
        {
            Print(reply);
        }

        if (reply.Share.Reserved > 1)
        {
            Output.Message($"warning: the floors on {share.Name} take {reply.Share.Reserved * 100:0}% of its capacity");
        }
    }

    /// <summary>Completes only if a stage is found to hold this account's files, other than disks, to a ceiling.</summary>
    private static async Task<string> CeilingOnThisAccountAsync(
        Administration.AdministrationClient controller,
        string share,
        CancellationToken cancellation
    )
    {
        bool IsOwn(string name) =>
            name.Split('\\')[^1].Equals(Environment.UserName, StringComparison.OrdinalIgnoreCase);
        while (true)
        {
            await Task.Delay(TimeSpan.FromSeconds(2), cancellation);
            ListFlowsReply reply = await controller.ListFlowsAsync(
                new ListFlowsRequest(),
                ControllerOptions.Patience()
            );
            if (
                reply.Flows.FirstOrDefault(flow =>
                    flow is { Disk: "", Limit: not ("" or "window") }
                    && flow.Share == share
                    && (IsOwn(flow.Vm) || IsOwn(flow.User))
                ) is
                { } held
            )
            {
                return held.Limit;
            }
        }
    }

    private static void Print(SetCalibrationReply reply)
    {
        Rates measured = new(reply.MeasuredIops, reply.MeasuredBytesPerSecond);
        Rates used = new(reply.Share.CapacityIops, reply.Share.CapacityBytesPerSecond);
        Output.Result(
            $"Capacity of {reply.Share.Name}: {measured}{(used == measured ? "" : $"; the declared {used} goes before it")}"
        );
        Output.Result("");
        Output.Write(
            Output.Table(
                [">KB", ">RANDOM READ us", ">RANDOM WRITE us", ">SEQUENTIAL READ us", ">SEQUENTIAL WRITE us"],
                reply.Calibration.Costs.Select(cost =>
                    new[] { cost.RandomReadNs, cost.RandomWriteNs, cost.SequentialReadNs, cost.SequentialWriteNs }
                        .Select(ns => $"{ns / 1e3:0.0}")
                        .Prepend($"{cost.Size >> 10}")
                        .ToArray()
                )
            )
        );
        Output.Result("");
        Output.Write(
            Output.Table(
                [">DEPTH", ">IOPS", ">LATENCY ms"],
                reply.Calibration.Curve.Select(point =>
                    new[] { $"{point.Depth}", $"{point.Iops:0}", $"{point.LatencyMs:0.000}" }
                )
            )
        );
    }
}
