using System.CommandLine;
using IOFlow.Policies.Import;

namespace IOFlow.Cli;

internal static class ImportCommand
{
    public static Command Create()
    {
        Argument<string[]> files = new("FILE")
        {
            Description = "Exports of Get-StorageQosPolicy and Get-VMHardDiskDrive: CSV or JSON, in any order.",
            Arity = ArgumentArity.OneOrMore,
        };
        Command command = new("import", "Print Windows Storage QoS exports as a policy file. Nothing is applied.")
        {
            files,
            Output.File,
            Output.Json,
        };
        command.SetAction(arguments =>
        {
            StorageQosImport import = StorageQosImport.Convert(
                arguments.GetRequiredValue(files).Select(path => new ExportFile(path, PolicyText.Read(path))),
                arguments.GetValue(Output.Json)
            );
            foreach ((string file, int line, string message, bool isWarning) in import.Problems)
            {
                Output.Message(
                    $"{(file == "" ? "ioflow" : file)}{(line == 0 ? "" : $":{line}")}: {(isWarning ? "warning" : "error")}: {message}"
                );
            }

            if (import.Document is null)
            {
                return ExitCode.Failed;
            }

            Output.WriteDocument(arguments, import.Document);
            return ExitCode.Done;
        });
        return command;
    }
}
