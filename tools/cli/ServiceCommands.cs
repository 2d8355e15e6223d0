using System.CommandLine;
using System.Runtime.CompilerServices;
using Grpc.Net.Client;
using IOFlow.Controller;
using IOFlow.Policies.Discovery;
using IOFlow.Policies.Language;
using IOFlow.Protocol;
using IOFlow.Protocol.Admin;
using IOFlow.Protocol.Control;
using IOFlow.Slave;
using IOFlow.Slave.Fuse;
using Microsoft.Extensions.Logging;

namespace IOFlow.Cli;

/// <summary>up and controller: they run in the foreground until told to stop.</summary>
/// <remarks>The native compiler drops the branches that need dynamic code; see <see cref="ServiceProgram"/>.</remarks>
internal static class ServiceCommands
{
    private static readonly TimeSpan StartPatience = TimeSpan.FromMinutes(1);

    private static readonly Option<string> State = StateOption();

    private static readonly Option<ushort> Port = new("--port")
    {
        Description = "The controller's port on loopback; 0 takes any free one.",
        HelpName = "N",
        DefaultValueFactory = _ => ControllerAddress.DefaultPort,
    };

    private static readonly Option<FuseShare[]> Shares = SharesOption();

    public static Option<string> StateOption() =>
        new("--state")
        {
            Description = "The folder for what must outlive the process. It is created, private to its owner.",
            HelpName = "DIR",
            Required = true,
        };

    public static Option<FuseShare[]> SharesOption() =>
        new("--share")
        {
            Description = "A share: programs use MOUNT, and the data lives in BACKING. Repeat for more.",
            HelpName = "NAME=BACKING:MOUNT",
            Required = true,
            CustomParser = result =>
                ControllerOptions.Checked(result, () =>
                    result.Tokens.Select(token => FuseShare.Parse(token.Value, Role.Server)).ToArray()
                ),
        };

    public static Command Up()
    {
        Option<string?> policy = new("--policy")
        {
            Description = "The policy file. Default: the stored policy set.",
            HelpName = "FILE",
        };
        Option<string?> topology = new("--topology")
        {
            Description = "The topology file. Default: the stored topology.",
            HelpName = "FILE",
        };
        Command command = new("up", "Run a controller, a slave and a server stage for each share, on this machine.")
        {
            policy,
            topology,
            Shares,
            State,
            Port,
            ScannerOptions.Scanners,
            ScannerOptions.Connections,
            ScannerOptions.Accounts,
        };
        command.SetAction(
            (arguments, _) =>
                RuntimeFeature.IsDynamicCodeSupported
                    ? UpAsync(arguments, arguments.GetValue(policy), arguments.GetValue(topology))
                    : ServiceProgram.TakeOver()
        );
        return command;
    }

    public static Command Controller()
    {
        Command command = new("controller", "Run the controller alone.") { State, Port };
        command.SetAction(
            (arguments, _) =>
                RuntimeFeature.IsDynamicCodeSupported ? ControllerAsync(arguments) : ServiceProgram.TakeOver()
        );
        return command;
    }

    private static async Task<int> ControllerAsync(ParseResult arguments)
    {
        using StopSignal stop = new();
        using ILoggerFactory logs = CreateLogs();
        await using ControllerService controller = await StartControllerAsync(arguments, logs);
        Output.Result($"ready: controller at {controller.Address}");
        await await Task.WhenAny(stop.Received, controller.Failure);
        return ExitCode.Done;
    }

    private static async Task<int> UpAsync(ParseResult arguments, string? path, string? topologyPath)
    {
        // A wrong file is refused before anything is created or mounted.
        string? document = path is null ? null : PolicyText.Read(path);
        if (document is not null && PolicyFile.Read(document) is { Policies: null } wrong)
        {
            PolicyText.Report(path!, wrong.Problems);
            return ExitCode.Failed;
        }

        string? topology = topologyPath is null ? null : PolicyText.Read(topologyPath);
        if (topology is not null && TopologyFile.Read(topology) is { Topology: null } bad)
        {
            PolicyText.Report(topologyPath!, bad.Problems);
            return ExitCode.Failed;
        }

        using StopSignal stop = new();
        using ILoggerFactory logs = CreateLogs();
        await using ControllerService controller = await StartControllerAsync(arguments, logs);
        SlaveOptions options = new(Environment.MachineName, arguments.GetRequiredValue(State), controller.Address)
        {
            Scanning = ScannerOptions.Of(arguments),
        };
        FuseShare[] shares = arguments.GetRequiredValue(Shares);
        await using SlaveService slave = await SlaveService.StartFuseAsync(
            options,
            shares,
            TimeProvider.System,
            logs.CreateLogger("slave")
        );

        // The file is applied once the stages are there, so that a start that fails leaves the stored policies alone.
        await WaitForStagesAsync(controller, options.Host, shares.Length);
        using GrpcChannel channel = ControllerAddress.Connect(controller.Address);
        Administration.AdministrationClient admin = new(channel);
        if (topology is not null)
        {
            PolicyText.Report(
                topologyPath!,
                (await admin.SetTopologyAsync(new SetTopologyRequest { Document = topology })).Problems
            );
        }

        if (document is not null)
        {
            ApplyReply reply = await admin.ApplyAsync(new ApplyRequest { Document = document });
            PolicyText.Report(path!, reply.Problems);
            if (!reply.Accepted)
            {
                return ExitCode.Failed;
            }

            await WaitForStagesAsync(controller, options.Host, shares.Length);
        }

        foreach (
            StageStatus stage in (await admin.GetStatusAsync(new GetStatusRequest())).Stages.Where(stage =>
                stage.Status == "LostCommunication"
            )
        )
        {
            Output.Message(
                $"warning: {stage.Stage} is out of contact, and may still have older rules; if it is gone, use 'ioflow forget {stage.Host}'"
            );
        }

        Output.Result($"ready: {Describe(shares)}; controller at {controller.Address}");
        await await Task.WhenAny(stop.Received, controller.Failure, slave.Failure);
        return ExitCode.Done;
    }

    private static async Task WaitForStagesAsync(ControllerService controller, string host, int count)
    {
        if (!await controller.WaitForStagesAsync(host, count, StartPatience, CancellationToken.None))
        {
            throw new IOFlowException($"the stages did not take the policy within {StartPatience.TotalSeconds} s");
        }
    }

    private static Task<ControllerService> StartControllerAsync(ParseResult arguments, ILoggerFactory logs) =>
        ControllerService.StartAsync(
            arguments.GetRequiredValue(State),
            arguments.GetValue(Port),
            TimeProvider.System,
            logs.CreateLogger("controller")
        );

    public static string Describe(IEnumerable<FuseShare> shares) =>
        string.Join(", ", shares.Select(share => $"{share.Name} at {share.Mount}"));

    public static ILoggerFactory CreateLogs() =>
        LoggerFactory.Create(logs =>
            logs.AddConsole(console => console.LogToStandardErrorThreshold = LogLevel.Trace)
                .AddSimpleConsole(format =>
                    (format.SingleLine, format.TimestampFormat) = (true, "yyyy-MM-dd HH:mm:ss ")
                )
        );
}
