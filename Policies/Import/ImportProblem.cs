using IOFlow.Policies.Language;

namespace IOFlow.Policies.Import;

/// <param name="File">Empty for the import as a whole.</param>
/// <param name="Line">Counted from 1; 0 for the file as a whole.</param>
public sealed record ImportProblem(string File, int Line, string Message, bool IsWarning);

internal sealed record Origin(string File, int Line = 0)
{
    public static Origin All { get; } = new("");

    public override string ToString() => $"{File}:{Line}";
}

internal sealed class ImportProblems
{
    private readonly List<ImportProblem> _problems = [];
    private int _errors;

    public IReadOnlyList<ImportProblem> All => _problems;

    public bool HasErrors => _errors > 0;

    public void Error(Origin origin, string message)
    {
        _problems.Add(new ImportProblem(origin.File, origin.Line, message, IsWarning: false));
        if (++_errors >= Limits.Errors)
        {
            throw new ProblemException($"stopped after {Limits.Errors:N0} errors");
        }
    }

    public void Stop(string message)
    {
        _problems.Add(new ImportProblem("", 0, message, IsWarning: false));
        _errors++;
    }

    public void Warn(Origin origin, string message) =>
        _problems.Add(new ImportProblem(origin.File, origin.Line, message, IsWarning: true));
}
