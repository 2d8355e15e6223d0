using System.CommandLine;
using System.Net;
using System.Runtime.CompilerServices;
using System.Runtime.Versioning;
using System.Text.RegularExpressions;
using IOFlow.Protocol;
using IOFlow.Protocol.Control;
using IOFlow.Slave;
using IOFlow.Slave.Fuse;
using IOFlow.Slave.Setup;
using Microsoft.Extensions.Logging;

namespace IOFlow.Cli;

/// <summary>slave: on Linux it runs FUSE stages, and on Windows it serves the driver.</summary>
internal static partial class SlaveCommand
{
    private const int DefaultProbePort = MachineSetup.DefaultProbePort;

    private static readonly Option<string> State = ServiceCommands.StateOption();
    private static readonly Option<FuseShare[]> Shares = ServiceCommands.SharesOption();

    private static readonly Option<string> Host = new("--host")
    {
        Description = "This host's name at the controller.",
        HelpName = "NAME",
        DefaultValueFactory = _ => Environment.MachineName,
    };

    private static readonly Option<string> StageRole = new("--role")
    {
        Description = "client on a VM host, server on a file server.",
        Required = true,
    };

    private static readonly Option<string?> Account = new("--account")
    {
        Description = "The account as which this host opens files on servers. Default: its machine account.",
        HelpName = "NAME|SID",
    };

    private static readonly Option<string?> Join = new("--join")
    {
        Description = "A join token, for the first start. Default: IOFLOW_JOIN.",
        HelpName = "TOKEN",
    };

    private static readonly Option<IPEndPoint?> Probes = new("--probes")
    {
        Description =
            $"On a file server: answer the probes for latency targets at the address that hosts use for SMB. Default UDP port: {DefaultProbePort}.",
        HelpName = "ADDRESS[:PORT]",
        CustomParser = result => ControllerOptions.Checked(result, () => ParseProbes(result.Tokens[0].Value)),
    };

    public static Command Create() => OperatingSystem.IsWindows() ? ForWindows() : ForLinux();

    private static Command ForLinux()
    {
        StageRole.AcceptOnlyFromAmong("client", "server");
        Command command = new("slave", "Run a slave alone, with a stage for each share.")
        {
            StageRole,
            Shares,
            State,
            Host,
            ControllerOptions.Url,
            ControllerOptions.Fingerprints,
            Join,
            ScannerOptions.Scanners,
            ScannerOptions.Connections,
            ScannerOptions.Accounts,
            Probes,
        };
        command.SetAction(
            (arguments, _) =>
                RuntimeFeature.IsDynamicCodeSupported ? RunFuseAsync(arguments) : ServiceProgram.TakeOver()
        );
        return command;
    }

    [SupportedOSPlatform("windows")]
    private static Command ForWindows()
    {
        State.Required = false;
        State.DefaultValueFactory = _ => StateFolder.DefaultOf("slave");
        Account.Validators.Add(result =>
        {
            if (result.Tokens is [{ Value: string text }] && BrokenSid().IsMatch(text))
            {
                result.AddError($"'{text}' is not a SID like S-1-5-21-1-2-3-1104");
            }
        });
        Command command = new("slave", "Run the slave, which connects the driver to the controller.")
        {
            State,
            Host,
            Account,
            WindowsService.Option,
            ControllerOptions.Url,
            ControllerOptions.Fingerprints,
            Join,
            ScannerOptions.Scanners,
            ScannerOptions.Connections,
            ScannerOptions.Accounts,
            Probes,
            Refused("--role", "the driver's own settings say which roles it has"),
            Refused("--share", "the slave finds the shares and volumes by itself"),
        };
        command.SetAction(
            (arguments, _) =>
                arguments.GetValue(WindowsService.Option)
                    ? Task.FromResult(
                        WindowsService.Run(MachineSetup.SlaveService, "slave", (log, onReady, stop) =>
                            ServeDriverAsync(arguments, log, onReady, stop)
                        )
                    )
                    : RunDriverAsync(arguments)
        );
        return command;
    }

    private static Option<string[]> Refused(string name, string reason)
    {
        Option<string[]> option = new(name) { Hidden = true, Arity = ArgumentArity.ZeroOrMore };
        option.Validators.Add(result => result.AddError($"{name} is for Linux; on Windows {reason}"));
        return option;
    }

    private static IPEndPoint ParseProbes(string text) =>
        IPEndPoint.TryParse(text, out IPEndPoint? endpoint)
        && !endpoint.Address.Equals(IPAddress.Any)
        && !endpoint.Address.Equals(IPAddress.IPv6Any)
            ? new IPEndPoint(endpoint.Address, endpoint.Port == 0 ? DefaultProbePort : endpoint.Port)
            : throw new IOFlowException(
                $"'{text}' is not one of this machine's IP addresses, like 10.0.1.7 or [fd00::7]:{DefaultProbePort}"
            );

    private static SlaveOptions OptionsOf(ParseResult arguments) =>
        new(
            arguments.GetRequiredValue(Host),
            arguments.GetRequiredValue(State),
            ControllerOptions.FromUrlOrEnvironment(arguments)
        )
        {
            Scanning = ScannerOptions.Of(arguments),
            Probes = arguments.GetValue(Probes),
            JoinToken = ControllerOptions.JoinToken(arguments.GetValue(Join)),
        };

    private static async Task<int> RunFuseAsync(ParseResult arguments)
    {
        using StopSignal stop = new();
        using ILoggerFactory logs = ServiceCommands.CreateLogs();
        Role role = Enum.Parse<Role>(arguments.GetRequiredValue(StageRole), ignoreCase: true);
        FuseShare[] shares = [.. arguments.GetRequiredValue(Shares).Select(share => share with { Role = role })];
        await using SlaveService slave = await SlaveService.StartFuseAsync(
            OptionsOf(arguments),
            shares,
            TimeProvider.System,
            logs.CreateLogger("slave")
        );
        Output.Result($"ready: {ServiceCommands.Describe(shares)}");
        await await Task.WhenAny(stop.Received, slave.Failure);
        return ExitCode.Done;
    }

    [SupportedOSPlatform("windows")]
    private static async Task<int> RunDriverAsync(ParseResult arguments)
    {
        using StopSignal stop = new();
        using ILoggerFactory logs = ServiceCommands.CreateLogs();
        await ServeDriverAsync(
            arguments,
            logs.CreateLogger("slave"),
            () => Output.Result($"ready: slave of {arguments.GetValue(Host)}"),
            stop.Received
        );
        return ExitCode.Done;
    }

    [SupportedOSPlatform("windows")]
    private static async Task ServeDriverAsync(ParseResult arguments, ILogger log, Action onReady, Task stop)
    {
        SlaveOptions options = OptionsOf(arguments) with { Account = arguments.GetValue(Account) };
        await using SlaveService slave = await SlaveService.StartDriversAsync(options, TimeProvider.System, log);
        onReady();
        await await Task.WhenAny(stop, slave.Failure);
    }

    [GeneratedRegex("^S-1-(?![0-9]+(-[0-9]+)+$)", RegexOptions.IgnoreCase)]
    private static partial Regex BrokenSid();
}
