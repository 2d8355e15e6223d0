using System.CommandLine;
using System.Runtime.CompilerServices;
using IOFlow.Protocol;
using IOFlow.Slave;

namespace IOFlow.Cli;

/// <summary>backup, restore and bypass: they work on a state folder or a database, and need no running controller.</summary>
internal static class RecoveryCommands
{
    private static readonly Argument<string> File = new("FILE") { Description = "The backup." };
    private static readonly Option<string> ControllerState = StateOption("controller");

    public static Command Backup()
    {
        Command command = new("backup", "Copy the controller's database to a new file, which only its owner can read.")
        {
            File,
            ControllerState,
            ListenerOptions.Database,
        };
        command.SetAction(
            (arguments, _) =>
                RuntimeFeature.IsDynamicCodeSupported
                    ? Task.FromResult(TakeBackup(arguments))
                    : ServiceProgram.TakeOver()
        );
        return command;
    }

    public static Command Restore()
    {
        Option<bool> force = new("--force") { Description = "Replace a database that has policies." };
        Command command = new("restore", "Fill a stopped controller's database from a backup.")
        {
            File,
            ControllerState,
            ListenerOptions.Database,
            force,
        };
        command.SetAction(
            (arguments, _) =>
                RuntimeFeature.IsDynamicCodeSupported
                    ? Task.FromResult(Restore(arguments, arguments.GetValue(force)))
                    : ServiceProgram.TakeOver()
        );
        return command;
    }

    public static Command Bypass()
    {
        Argument<string> position = new("POSITION")
        {
            Description = "on holds, scans and marks nothing, until it is set off.",
        };
        position.AcceptOnlyFromAmong("on", "off");
        Option<string> state = StateOption("slave");
        state.DefaultValueFactory = _ => BypassSwitch.StateFolderNear(StateFolder.DefaultOf("slave"));
        Command command = new("bypass", "The emergency switch of this host's stages. It needs no controller.")
        {
            position,
            state,
        };
        command.SetAction(
            async (arguments, _) =>
            {
                bool on = arguments.GetValue(position) == "on";
                if (!await new BypassSwitch(arguments.GetRequiredValue(state)).SetAsync(on))
                {
                    Output.Message(
                        "warning: neither a slave nor a stage was found running; the switch applies when the slave starts"
                    );
                }

                Output.Result(
                    on
                        ? "The bypass is on: this host holds and scans nothing, also after a reboot."
                        : "The bypass is off."
                );
            }
        );
        return command;
    }

    private static Option<string> StateOption(string service) =>
        new("--state")
        {
            Description = $"The {service}'s state folder.",
            HelpName = "DIR",
            DefaultValueFactory = _ => StateFolder.DefaultOf(service),
        };

    private static int TakeBackup(ParseResult arguments)
    {
        string path = arguments.GetRequiredValue(File);
        uint generation = Controller.Backup.Take(
            arguments.GetRequiredValue(ControllerState),
            ListenerOptions.DatabaseOf(arguments, arguments.GetRequiredValue(ControllerState)),
            path
        );
        Output.Result(
            $"Saved generation {generation} in {path}. It has the controller's private key, so keep it safe."
        );
        return ExitCode.Done;
    }

    private static int Restore(ParseResult arguments, bool force)
    {
        uint generation = Controller.Backup.Restore(
            arguments.GetRequiredValue(ControllerState),
            ListenerOptions.DatabaseOf(arguments, arguments.GetRequiredValue(ControllerState)),
            arguments.GetRequiredValue(File),
            force
        );
        Output.Result(
            $"Restored generation {generation}. Tokens are as they were then; start the controller, and see 'ioflow token list'."
        );
        return ExitCode.Done;
    }
}
