using System.CommandLine;
using IOFlow.Slave.Scanning;

namespace IOFlow.Cli;

/// <summary>How a slave is given its scanners.</summary>
internal static class ScannerOptions
{
    public static Option<Scanner[]> Scanners { get; } =
        new("--scanner")
        {
            Description =
                "A malware scanner for 'route: NAME': clamd, or AMSI on Windows. NAME is 'scanner' by default. Repeat for more.",
            HelpName = Scanner.Form,
            CustomParser = result =>
                ControllerOptions.Checked(result, () =>
                    result.Tokens.Select(token => Scanner.Parse(token.Value)).ToArray()
                ),
        };

    public static Option<int> Connections { get; } =
        new("--scan-connections")
        {
            Description = "How many scans each stage has under way at each scanner.",
            HelpName = "N",
            DefaultValueFactory = _ => ScanOptions.DefaultConnections,
        };

    public static Option<string[]> Accounts { get; } =
        new("--scanner-account")
        {
            Description = "An account whose IO is a scanner's own, and is never routed. Default: clamav, if it exists.",
            HelpName = "ACCOUNT",
        };

    public static ScanOptions Of(ParseResult arguments) =>
        new(
            arguments.GetValue(Scanners) ?? [],
            arguments.GetValue(Connections),
            arguments.GetValue(Accounts) is [_, ..] accounts ? accounts : null
        );
}
