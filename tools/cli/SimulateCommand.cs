using System.CommandLine;
using System.Runtime.CompilerServices;
using IOFlow.Policies.Language;
using IOFlow.Protocol;
using IOFlow.Simulator;
using IOFlow.Simulator.Language;
using IOFlow.Simulator.Results;

namespace IOFlow.Cli;

/// <summary>simulate. The core's library is installed beside the services; see <see cref="ServiceProgram"/>.</summary>
internal static class SimulateCommand
{
    private static readonly Argument<string> FileArgument = new("SCENARIO")
    {
        Description = "A scenario file: YAML or JSON.",
    };

    private static readonly Option<string?> Report = new("--report")
    {
        Description = "Also write an HTML page with charts.",
        HelpName = "FILE",
    };

    private static readonly Option<int> Seed = new("--seed")
    {
        Description = "The same seed gives the same result.",
        HelpName = "N",
        DefaultValueFactory = _ => 1,
    };

    private static readonly Option<string?> StagesOption = new Option<string?>("--stages")
    {
        Description = "The stages that are present, in place of the scenario's.",
    }.AcceptOnlyFromAmong("both", "client", "server", "none");

    public static Command Create()
    {
        Command command = new("simulate", "Run a scenario through the real stage and controller, on a virtual clock.")
        {
            FileArgument,
            Output.Json,
            Report,
            Seed,
            StagesOption,
        };
        command.SetAction(
            (arguments, _) =>
                RuntimeFeature.IsDynamicCodeSupported ? Task.FromResult(Run(arguments)) : ServiceProgram.TakeOver()
        );
        return command;
    }

    private static int Run(ParseResult arguments)
    {
        ScenarioFile file = ScenarioFile.Read(arguments.GetRequiredValue(FileArgument), PolicyText.Read);
        foreach ((string path, Problem problem) in file.Problems)
        {
            PolicyText.Report(path, [problem]);
        }

        if (file.Scenario is not { } scenario)
        {
            return ExitCode.Failed;
        }

        // A run can take minutes, so a wrong path is refused first.
        string? report = arguments.GetValue(Report);
        if (
            report is not null
            && (Directory.Exists(report) || !Directory.Exists(Path.GetDirectoryName(Path.GetFullPath(report))))
        )
        {
            throw new IOFlowException($"--report must name a file in a folder that exists, and {report} does not");
        }

        if (report is not null && file.Inputs.Contains(Path.GetFullPath(report), StringComparer.OrdinalIgnoreCase))
        {
            throw new IOFlowException($"--report would overwrite {report}, which the scenario is read from");
        }

        Stages stages = arguments.GetValue(StagesOption) is { } name
            ? Enum.Parse<Stages>(name, ignoreCase: true)
            : scenario.Stages;
        Result result = Simulation.Run(scenario with { Stages = stages }, arguments.GetValue(Seed));
        if (arguments.GetValue(Output.Json))
        {
            Console.Out.WriteLine(result.ToJson());
        }
        else
        {
            Print(result);
        }

        if (report is not null)
        {
            File.WriteAllText(report, HtmlReport.Of(result));
        }

        return ExitCode.Done;
    }

    private static void Print(Result result)
    {
        Output.Result(result.Caption);
        foreach (PhaseResult phase in result.Phases)
        {
            Output.Result("");
            Output.Result(ResultTable.TitleOf(phase));
            Output.Write(Output.Table([.. ResultTable.Headings], ResultTable.RowsOf(phase)));
        }
    }
}
