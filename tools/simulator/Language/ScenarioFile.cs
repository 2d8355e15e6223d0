using IOFlow.Policies.Language;
using IOFlow.Protocol;

namespace IOFlow.Simulator.Language;

/// <summary>A scenario file, read and checked, with the policy files and traces that it names.</summary>
/// <param name="Scenario">Null if any problem is an error.</param>
public sealed record ScenarioFile(Scenario? Scenario, IReadOnlyList<(string Path, Problem Problem)> Problems)
{
    /// <summary>The full paths of the scenario and of the files that it names.</summary>
    public IReadOnlyList<string> Inputs { get; init; } = [];

    /// <param name="readText">Reads the scenario and its policy files.</param>
    public static ScenarioFile Read(string path, Func<string, string> readText)
    {
        string text = readText(path);
        ProblemList problems = new();
        Attachments attachments = new(path, readText, problems);
        Scenario? scenario = problems.Guard(() =>
            new ScenarioReader(problems, attachments).Read(Path.GetFileNameWithoutExtension(path), Node.Parse(text))
        );
        (string Path, Problem Problem)[] all =
        [
            .. problems.InFileOrder().Select(problem => (path, problem)),
            .. attachments.Problems,
        ];
        return new ScenarioFile(all.All(each => each.Problem.IsWarning) ? scenario : null, all)
        {
            Inputs = [Path.GetFullPath(path), .. attachments.Opened],
        };
    }

    /// <summary>One of those that are installed beside the program.</summary>
    public static Scenario Shipped(string name)
    {
        ScenarioFile file = Read(Path.Combine(AppContext.BaseDirectory, "scenarios", $"{name}.yaml"), File.ReadAllText);
        return file.Scenario
            ?? throw new IOFlowException(
                string.Join(
                    '\n',
                    file.Problems.Select(each => $"{each.Path}:{each.Problem.Position.Line}: {each.Problem.Message}")
                )
            );
    }
}
