using System.Text;
using IOFlow.Policies.Language;
using IOFlow.Protocol;
using IOFlow.Protocol.Admin;

namespace IOFlow.Cli;

/// <summary>Reads a file that users write, and prints its problems as compilers do.</summary>
internal static class PolicyText
{
    public static string Read(string path)
    {
        if (!File.Exists(path))
        {
            throw new IOFlowException(
                Directory.Exists(path) ? $"{path} is a folder, not a file" : $"there is no file {path}"
            );
        }

        // A pipe has no length to check beforehand.
        using FileStream file = File.OpenRead(path);
        using StreamReader reader = new(file, Encoding.UTF8, detectEncodingFromByteOrderMarks: true);
        StringBuilder text = new();
        char[] block = new char[16384];
        for (int count; (count = reader.Read(block)) > 0;)
        {
            if (
                text.Append(block, 0, count).Length > Limits.FileBytes
                || (file.CanSeek && file.Length > Limits.FileBytes)
            )
            {
                throw new IOFlowException($"{path} is past the size limit of {Limits.FileBytes >> 20} MB");
            }
        }

        return text.ToString();
    }

    public static void Report(string path, IEnumerable<FileProblem> problems) =>
        Report(
            path,
            problems.Select(problem => new Problem(
                new Position((int)problem.Line, (int)problem.Column),
                problem.Message,
                problem.Warning
            ))
        );

    public static void Report(string path, IEnumerable<Problem> problems)
    {
        foreach ((Position at, string message, bool isWarning) in problems)
        {
            Output.Message(
                $"{path}{(at.Line == 0 ? "" : $":{at.Line}:{at.Column}")}: {(isWarning ? "warning" : "error")}: {message}"
            );
        }
    }
}
