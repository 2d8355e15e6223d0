using System.Text.RegularExpressions;
using IOFlow.Protocol;

namespace IOFlow.Slave.Setup;

/// <summary>Windows's command lines and programs.</summary>
internal static partial class Commands
{
    /// <summary>The line that Windows splits back into these words. .NET has no public way to make one.</summary>
    public static string Line(string program, IEnumerable<string> arguments) =>
        string.Join(' ', arguments.Select(Quote).Prepend($"\"{program}\""));

    /// <summary>Runs a program of Windows's, and throws with its output if it fails.</summary>
    public static void Require(this ISystem system, string program, params string[] arguments)
    {
        (int exitCode, string output) = system.Run(program, arguments);
        if (exitCode != 0)
        {
            throw new IOFlowException(
                $"{program} {string.Join(' ', arguments)} exited with {exitCode}: {output.ReplaceLineEndings(" ").Trim()}"
            );
        }
    }

    private static string Quote(string word) =>
        word.AsSpan().ContainsAny(" \t\"")
            ? $"\"{BackslashesBeforeQuote().Replace(word, "$0$0").Replace("\"", "\\\"", StringComparison.Ordinal)}\""
            : word;

    [GeneratedRegex("""\\+(?="|\z)""")]
    private static partial Regex BackslashesBeforeQuote();
}
