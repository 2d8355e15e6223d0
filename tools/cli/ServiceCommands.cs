using System.CommandLine;
using System.Runtime.CompilerServices;
using Grpc.Net.Client;
using IOFlow.Controller;
using IOFlow.Policies.Language;
using IOFlow.Protocol;
using IOFlow.Protocol.Admin;
using IOFlow.Protocol.Control;
using IOFlow.Slave;
using IOFlow.Slave.Fuse;
using Microsoft.Extensions.Logging;

namespace IOFlow.Cli;

/// <summary>up, controller and slave: they run in the foreground until told to stop.</summary>
/// <remarks>The native compiler drops the branches that need dynamic code; see <see cref="ServiceProgram"/>.</remarks>
internal static class ServiceCommands
{
    private static readonly TimeSpan StartPatience = TimeSpan.FromMinutes(1);

    private static readonly Option<string> State = new("--state")
    {
        Description = "The folder for what must outlive the process. It is created, private to its owner.",
        HelpName = "DIR",
        Required = true,
    };

    private static readonly Option<ushort> Port = new("--port")
    {
        Description = "The controller's port on loopback; 0 takes any free one.",
        HelpName = "N",
        DefaultValueFactory = _ => ControllerAddress.DefaultPort,
    };

    private static readonly Option<FuseShare[]> Shares = new("--share")
    {
        Description = "A share: programs use MOUNT, and the data lives in BACKING. Repeat for more.",
        HelpName = "NAME=BACKING:MOUNT",
        Required = true,
        CustomParser = result =>
            ControllerOptions.Checked(
                result,
                () => result.Tokens.Select(token => FuseShare.Parse(token.Value, Role.Server)).ToArray()
            ),
    };

    public static Command Up()
    {
        Option<string?> policy = new("--policy")
        {
            Description = "The policy file. Default: the stored policy set.",
            HelpName = "FILE",
        };
        Command command = new("up", "Run a controller, a slave and a server stage for each share, on this machine.")
        {
            policy,
            Shares,
            State,
            Port,
        };
        command.SetAction(
            (arguments, _) =>
                RuntimeFeature.IsDynamicCodeSupported
                    ? UpAsync(arguments, arguments.GetValue(policy))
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

    public static Command Slave()
    {
        Option<string> host = new("--host")
        {
            Description = "This host's name at the controller.",
            HelpName = "NAME",
            DefaultValueFactory = _ => Environment.MachineName,
        };
        Option<string> role = new("--role")
        {
            Description = "client on a VM host, server on a file server.",
            Required = true,
        };
        role.AcceptOnlyFromAmong("client", "server");
        Command command = new("slave", "Run a slave alone, with a stage for each share.")
        {
            role,
            Shares,
            State,
            host,
            ControllerOptions.Url,
        };
        command.SetAction(
            (arguments, _) =>
                RuntimeFeature.IsDynamicCodeSupported
                    ? SlaveAsync(arguments, arguments.GetRequiredValue(host), arguments.GetRequiredValue(role))
                    : ServiceProgram.TakeOver()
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

    private static async Task<int> SlaveAsync(ParseResult arguments, string host, string role)
    {
        using StopSignal stop = new();
        using ILoggerFactory logs = CreateLogs();
        Role chosen = Enum.Parse<Role>(role, ignoreCase: true);
        SlaveOptions options = new(
            host,
            arguments.GetRequiredValue(State),
            ControllerOptions.FromUrlOrEnvironment(arguments),
            [.. arguments.GetRequiredValue(Shares).Select(share => share with { Role = chosen })]
        );
        await using SlaveService slave = await SlaveService.StartAsync(
            options,
            TimeProvider.System,
            logs.CreateLogger("slave")
        );
        Output.Result($"ready: {Describe(options)}");
        await await Task.WhenAny(stop.Received, slave.Failure);
        return ExitCode.Done;
    }

    private static async Task<int> UpAsync(ParseResult arguments, string? path)
    {
        // A wrong file is refused before anything is created or mounted.
        string? document = path is null ? null : PolicyText.Read(path);
        if (document is not null && PolicyFile.Read(document) is { Policies: null } wrong)
        {
            PolicyText.Report(path!, wrong.Problems);
            return ExitCode.Failed;
        }

        using StopSignal stop = new();
        using ILoggerFactory logs = CreateLogs();
        await using ControllerService controller = await StartControllerAsync(arguments, logs);
        SlaveOptions options = new(
            Environment.MachineName,
            arguments.GetRequiredValue(State),
            controller.Address,
            arguments.GetRequiredValue(Shares)
        );
        await using SlaveService slave = await SlaveService.StartAsync(
            options,
            TimeProvider.System,
            logs.CreateLogger("slave")
        );

        // The file is applied once the stages are there, so that a start that fails leaves the stored policies alone.
        await WaitForStagesAsync(controller, options);
        using GrpcChannel channel = ControllerAddress.Connect(controller.Address);
        Administration.AdministrationClient admin = new(channel);
        if (document is not null)
        {
            PolicyCommands.ReportProblems(path!, await admin.ApplyAsync(new ApplyRequest { Document = document }));
            await WaitForStagesAsync(controller, options);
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

        Output.Result($"ready: {Describe(options)}; controller at {controller.Address}");
        await await Task.WhenAny(stop.Received, controller.Failure, slave.Failure);
        return ExitCode.Done;
    }

    private static async Task WaitForStagesAsync(ControllerService controller, SlaveOptions slave)
    {
        if (!await controller.WaitForStagesAsync(slave.Host, slave.Shares.Count, StartPatience, CancellationToken.None))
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

    private static string Describe(SlaveOptions slave) =>
        string.Join(", ", slave.Shares.Select(share => $"{share.Name} at {share.Mount}"));

    private static ILoggerFactory CreateLogs() =>
        LoggerFactory.Create(logs =>
            logs.AddConsole(console => console.LogToStandardErrorThreshold = LogLevel.Trace)
                .AddSimpleConsole(format =>
                    (format.SingleLine, format.TimestampFormat) = (true, "yyyy-MM-dd HH:mm:ss ")
                )
        );
}
