using System.Diagnostics;
using System.Text.RegularExpressions;

namespace IOFlow.PowerShell;

/// <summary>Runs the ioflow command against the session's controller.</summary>
internal static class CommandLine
{
    /// <summary>
    /// Returns its output. It is never killed, which would leave its scratch file: Ctrl-C reaches it from the console.
    /// </summary>
    /// <param name="show">Is called, on this thread, with each of its messages.</param>
    public static string Run(
        string program,
        IEnumerable<string> arguments,
        ControllerAccess access,
        Action<string> show
    )
    {
        ProcessStartInfo start = new(program, string.Join(" ", arguments.Select(Quote)))
        {
            UseShellExecute = false,
            RedirectStandardOutput = true,
            RedirectStandardError = true,
        };
        start.Environment["IOFLOW_CONTROLLER"] = string.Join(
            ",",
            access.Addresses.Select(address => $"{address.Scheme}://{address.Host}:{address.Port}")
        );
        start.Environment["IOFLOW_FINGERPRINT"] = string.Join(",", access.Fingerprints);
        start.Environment["IOFLOW_TOKEN"] = access.Token;
        using Process process = Process.Start(start);
        Task<string> output = process.StandardOutput.ReadToEndAsync();
        string last = "";
        while (process.StandardError.ReadLine() is { } line)
        {
            last = line.Length > 0 ? line : last;
            show(line);
        }

        process.WaitForExit();
        return process.ExitCode == 0
            ? output.GetAwaiter().GetResult()
            : throw Failure.Refused($"ioflow ended with exit code {process.ExitCode}: {last}");
    }

    // .NET Standard 2.0 has no ArgumentList. Backslashes count double before a quote.
    private static string Quote(string argument) =>
        $"\"{Regex.Replace(argument, @"(\\*)(""|\z)", "$1$1$2").Replace("\"", "\\\"")}\"";
}
