using System.CommandLine;
using System.Runtime.Versioning;
using IOFlow.Protocol;
using IOFlow.Slave.Setup;

namespace IOFlow.Cli;

/// <summary>setup: what the MSI runs, and what changes an installed machine's settings.</summary>
internal static class SetupCommands
{
    public static Command Create()
    {
        if (OperatingSystem.IsWindows())
        {
            return new("setup", "Set up this machine's drivers and services.") { Apply(), Stop(), Remove() };
        }

        Command absent = new("setup") { Hidden = true, TreatUnmatchedTokensAsErrors = false };
        absent.Validators.Add(result =>
            result.AddError("setup is for Windows; on Linux the settings are in /etc/ioflow")
        );
        return absent;
    }

    [SupportedOSPlatform("windows")]
    private static Command Apply()
    {
        static Option<string?> Setting(string name, string description) =>
            new($"--{name}") { Description = description };

        Option<string?>[] settings =
        [
            Setting("roles", "With commas: host, file-server, controller or tools."),
            .. SetupSettings.OfSlave.Select(name => Setting(name, "As for 'ioflow slave'.")),
            .. SetupSettings.OfController.Select(name => Setting(name, "As for 'ioflow controller'.")),
            Setting("network-driver", "yes installs ioflownet.sys too, and no removes it."),
        ];
        Option<string?> join = Setting("join", "A join token, which is used and not stored. Default: IOFLOW_JOIN.");
        Option<bool> skip = new("--skip-preflight") { Description = "Go on whatever 'ioflow preflight' would find." };
        Command command = new(
            "apply",
            $"Install and start what the roles need, all or nothing. A setting that is left out stays; '{SetupSettings.Unset}' removes one."
        );
        foreach (Option option in (Option[])[.. settings, ListenerOptions.Database, join, skip])
        {
            command.Add(option);
        }

        command.SetAction(
            async (arguments, _) =>
            {
                Dictionary<string, string?> changes = settings.ToDictionary(
                    option => option.Name[2..],
                    option => arguments.GetValue(option)
                );
                changes["database"] = ListenerOptions.DatabaseOf(arguments);
                Command root = arguments.RootCommandResult.Command;
                await MachineSetup
                    .OfThisMachine(Output.Message)
                    .ApplyAsync(
                        new(changes, words => root.Parse(words).Errors.Select(error => error.Message))
                        {
                            JoinToken = ControllerOptions.JoinToken(arguments.GetValue(join)),
                            SkipsPreflight = arguments.GetValue(skip),
                        }
                    );
                Output.Result($"IOFlow {Product.Version} is set up");
            }
        );
        return command;
    }

    [SupportedOSPlatform("windows")]
    private static Command Stop()
    {
        Command command = new("stop", "Stop the services and unload the driver, until 'setup apply' or a restart.");
        command.SetAction(_ => MachineSetup.OfThisMachine(Output.Message).Stop());
        return command;
    }

    [SupportedOSPlatform("windows")]
    private static Command Remove()
    {
        Option<bool> purge = new("--purge")
        {
            Description = "Delete the state folders too: the controller's database, and this host's secret.",
        };
        Command command = new("remove", "Remove the services, the drivers and the settings.") { purge };
        command.SetAction(
            (arguments, _) => MachineSetup.OfThisMachine(Output.Message).RemoveAsync(arguments.GetValue(purge))
        );
        return command;
    }
}
