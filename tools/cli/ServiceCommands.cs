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
using IOFlow.Slave.Setup;
using Microsoft.Extensions.Logging;

namespace IOFlow.Cli;

/// <summary>up and controller: they run in the foreground until told to stop.</summary>
/// <remarks>The native compiler drops the branches that need dynamic code; see <see cref="ServiceProgram"/>.</remarks>
internal static class ServiceCommands
{
    private static readonly TimeSpan StartPatience = TimeSpan.FromMinutes(1);

    private static readonly Option<string> State = StateOption();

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
                    result.Tokens.Select(token => FuseShare.Parse(token.Value)).ToArray()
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
            ListenerOptions.Port,
            ListenerOptions.Listen,
            ListenerOptions.Certificate,
            ListenerOptions.Key,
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
        Command command = new("controller", "Run the controller alone.")
        {
            State,
            ListenerOptions.Port,
            ListenerOptions.Listen,
            ListenerOptions.Certificate,
            ListenerOptions.Key,
            ListenerOptions.Database,
        };
        if (OperatingSystem.IsWindows())
        {
            (State.Required, State.DefaultValueFactory) = (false, _ => StateFolder.DefaultOf("controller"));
            command.Add(WindowsService.Option);
        }

        command.SetAction(
            (arguments, _) =>
                RuntimeFeature.IsDynamicCodeSupported ? ControllerAsync(arguments) : ServiceProgram.TakeOver()
        );
        return command;
    }

    private static async Task<int> ControllerAsync(ParseResult arguments)
    {
        if (OperatingSystem.IsWindows() && arguments.GetValue(WindowsService.Option))
        {
            return WindowsService.Run(MachineSetup.ControllerService, "controller", (log, onReady, stopped) =>
                ServeAsync(arguments, log, _ => onReady(), stopped)
            );
        }

        using StopSignal stop = new();
        using ILoggerFactory logs = CreateLogs();
        await ServeAsync(
            arguments,
            logs.CreateLogger("controller"),
            state => Output.Result($"ready: {state}"),
            stop.Received
        );
        return ExitCode.Done;
    }

    private static async Task ServeAsync(ParseResult arguments, ILogger log, Action<string> onReady, Task stop)
    {
        await using ControllerService controller = await StartControllerAsync(
            arguments,
            ListenerOptions.DatabaseOf(arguments, arguments.GetRequiredValue(State)),
            log
        );
        onReady(controller.Access is { } access ? Describe(access) : "standby");
        await await Task.WhenAny(stop, controller.Failure);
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
        await using ControllerService controller = await StartControllerAsync(
            arguments,
            postgres: null,
            logs.CreateLogger("controller")
        );
        (ControllerAccess access, string token) = (
            controller.Access!,
            ControllerAccess.TokenIn(arguments.GetRequiredValue(State))
        );
        SlaveOptions options = new(Environment.MachineName, arguments.GetRequiredValue(State), access)
        {
            JoinToken = token,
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
        using GrpcChannel channel = access.Connect(access.Addresses[0], token);
        Administration.AdministrationClient admin = new(channel);
        if (topology is not null)
        {
            PolicyText.Report(
                topologyPath!,
                (await admin.SetTopologyAsync(new SetTopologyRequest { Document = topology, Force = true })).Problems
            );
        }

        if (document is not null)
        {
            ApplyReply reply = await admin.ApplyAsync(new ApplyRequest { Document = document, Force = true });
            PolicyText.Report(path!, reply.Problems);
            if (!reply.Accepted)
            {
                return ExitCode.Failed;
            }

            await WaitForStagesAsync(controller, options.Host, shares.Length);
        }

        foreach (
            StageStatus stage in (await admin.GetStatusAsync(new GetStatusRequest())).Stages.Where(stage =>
                stage.Status == Statuses.LostCommunication
            )
        )
        {
            Output.Message(
                $"warning: {stage.Stage} is out of contact, and may still have older rules; if it is gone, use 'ioflow forget {stage.Host}'"
            );
        }

        Output.Result($"ready: {Describe(shares)}; {Describe(access)}");
        await await Task.WhenAny(stop.Received, controller.Failure, slave.Failure);
        return ExitCode.Done;
    }

    private static async Task WaitForStagesAsync(ControllerService controller, string host, int count)
    {
        if (!await controller.WaitForStagesAsync(host, count, StartPatience))
        {
            throw new IOFlowException($"the stages did not take the policy within {StartPatience.TotalSeconds} s");
        }
    }

    private static Task<ControllerService> StartControllerAsync(ParseResult arguments, string? postgres, ILogger log) =>
        ControllerService.StartAsync(
            ListenerOptions.Of(arguments, arguments.GetRequiredValue(State), postgres),
            TimeProvider.System,
            log
        );

    private static string Describe(ControllerAccess access) =>
        $"controller at {access.Addresses[0]}{(access.Addresses[0].Scheme == Uri.UriSchemeHttps ? $", fingerprint {access.Fingerprints[0]}" : "")}";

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
