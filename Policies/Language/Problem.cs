namespace IOFlow.Policies.Language;

/// <summary>Counted from 1. The default stands for the file as a whole.</summary>
public readonly record struct Position(int Line, int Column);

public sealed record Problem(Position Position, string Message, bool IsWarning = false);

/// <summary>Something that ends the reading of one value or, for syntax and limits, of the file.</summary>
internal sealed class ProblemException(string message, Position position = default) : Exception(message)
{
    public Position Position { get; } = position;
}

internal sealed class ProblemList
{
    // A set, because an alias repeats the problems of its anchor.
    private readonly HashSet<Problem> _problems = [];

    public int ErrorCount { get; private set; }

    public void Error(Position position, string message)
    {
        _problems.Add(new Problem(position, message));
        if (++ErrorCount == Limits.Errors)
        {
            throw new ProblemException($"stopped after {Limits.Errors:N0} errors", position);
        }
    }

    /// <summary>Runs the reading of one file. Null if it has found any error.</summary>
    public T? Guard<T>(Func<T> read)
        where T : class
    {
        try
        {
            T result = read();
            return ErrorCount == 0 ? result : null;
        }
        catch (ProblemException fatal)
        {
            _problems.Add(new Problem(fatal.Position, fatal.Message));
            ErrorCount++;
            return null;
        }
    }

    public void Warn(Position position, string message) =>
        _problems.Add(new Problem(position, message, IsWarning: true));

    public IReadOnlyList<Problem> InFileOrder() =>
        [.. _problems.OrderBy(problem => (problem.Position.Line, problem.Position.Column))];
}
