using System.CommandLine;
using System.Globalization;
using Grpc.Core;
using IOFlow.Cli;
using IOFlow.Protocol;

CultureInfo.CurrentCulture = CultureInfo.InvariantCulture;
RootCommand root = new("Storage QoS: floors, ceilings, weights and priorities for VMs that share storage.")
{
    PolicyCommands.Validate(),
    ServiceCommands.Up(),
    PolicyCommands.Apply(),
    PolicyCommands.Ceiling(),
    PolicyCommands.Export(),
    ImportCommand.Create(),
    HistoryCommands.History(),
    PolicyCommands.Rollback(),
    FlowCommands.Flows(),
    FlowCommands.Top(),
    ExplainCommand.Create(),
    StatusCommands.Status(),
    AlertsCommand.Create(),
    BillCommand.Create(),
    TopologyCommands.Create(),
    CalibrateCommand.Create(),
    StatusCommands.Forget(),
    TokenCommands.Create(),
    RecoveryCommands.Backup(),
    RecoveryCommands.Restore(),
    RecoveryCommands.Bypass(),
    SimulateCommand.Create(),
    ServiceCommands.Controller(),
    SlaveCommand.Create(),
    PreflightCommand.Create(),
    SetupCommands.Create(),
};

// A file's name may start with @, so there are no response files.
ParseResult parsed = root.Parse(args, new ParserConfiguration { ResponseFileTokenReplacer = null });
List<string> errors = [.. parsed.Errors.Select(error => error.Message)];
errors.AddRange(
    parsed.Tokens.Any(token => string.IsNullOrWhiteSpace(token.Value))
        ? ["an argument is empty; is a shell variable unset?"]
        : []
);
if (errors.Count > 0)
{
    errors.ForEach(error => Output.Message($"ioflow: {error}"));

    Output.Message(
        $"See 'ioflow {(parsed.CommandResult.Command == root ? "" : $"{parsed.CommandResult.Command.Name} ")}--help'."
    );
    return ExitCode.Usage;
}

try
{
    return await parsed.InvokeAsync(
        new InvocationConfiguration { EnableDefaultExceptionHandler = false, ProcessTerminationTimeout = null }
    );
}
catch (RpcException error)
{
    Output.Message($"ioflow: {ControllerOptions.Explain(error, parsed)}");
}
catch (Exception error)
    when (error is IOFlowException or IOException or UnauthorizedAccessException or System.ComponentModel.Win32Exception
    )
{
    Output.Message($"ioflow: {error.Message}");
}

return ExitCode.Failed;
