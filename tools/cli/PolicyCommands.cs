using System.CommandLine;
using System.Globalization;
using System.Text.RegularExpressions;
using IOFlow.Policies.Language;
using IOFlow.Protocol;
using IOFlow.Protocol.Admin;

namespace IOFlow.Cli;

/// <summary>validate, apply and export.</summary>
internal static partial class PolicyCommands
{
    private static readonly Argument<string> FileArgument = new("FILE")
    {
        Description = "A policy file: YAML or JSON.",
    };

    public static Command Validate()
    {
        Command command = new(
            "validate",
            "Check a policy file: syntax, meaning, and floors against declared capacities."
        )
        {
            FileArgument,
            Output.Json,
        };
        command.SetAction(arguments =>
        {
            string path = arguments.GetRequiredValue(FileArgument);
            PolicyFile file = PolicyFile.Read(PolicyText.Read(path));
            PolicyText.Report(path, file.Problems);
            if (file.Policies is not { } set)
            {
                return ExitCode.Failed;
            }

            Console.Out.WriteLine(
                arguments.GetValue(Output.Json)
                    ? PolicyDocument.ToCanonicalJson(set)
                    : $"Valid. Policies: {set.Policies.Count}. Caps: {set.Caps.Count}."
            );
            return ExitCode.Done;
        });
        return command;
    }

    public static Command Apply()
    {
        Option<bool> dryRun = new("--dry-run") { Description = "Show the difference, and change nothing." };
        Option<TimeSpan> timeout = new("--timeout")
        {
            Description = "How long to wait for the stages: 500ms, 30s, 2m.",
            HelpName = "T",
            DefaultValueFactory = _ => TimeSpan.FromSeconds(10),
            CustomParser = result => ControllerOptions.Checked(result, () => ParseDuration(result.Tokens[0].Value)),
        };
        Command command = new("apply", "Replace the policy set, all or nothing, and wait until every stage has it.")
        {
            FileArgument,
            dryRun,
            timeout,
            Output.Json,
            ControllerOptions.Url,
            ControllerOptions.State,
        };
        command.SetAction(
            async (arguments, _) =>
            {
                string path = arguments.GetRequiredValue(FileArgument);
                TimeSpan wait = arguments.GetValue(timeout);
                ApplyRequest request = new()
                {
                    Document = PolicyText.Read(path),
                    DryRun = arguments.GetValue(dryRun),
                    TimeoutMs = (uint)wait.TotalMilliseconds,
                };
                ApplyReply reply = await ControllerOptions
                    .Connect(arguments)
                    .ApplyAsync(request, ControllerOptions.Patience(wait));
                PolicyText.Report(path, reply.Problems);
                if (arguments.GetValue(Output.Json))
                {
                    Output.WriteJson(reply);
                }
                else if (reply.Accepted)
                {
                    reply.Changes.DefaultIfEmpty("No changes.").ToList().ForEach(Output.Result);
                }

                return ReportOutcome(reply, request.DryRun);
            }
        );
        return command;
    }

    public static Command Export()
    {
        Command command = new("export", "Print the policy set as a file that apply takes back unchanged.")
        {
            Output.Json,
            ControllerOptions.Url,
            ControllerOptions.State,
        };
        command.SetAction(
            async (arguments, _) =>
            {
                ExportRequest request = new() { Json = arguments.GetValue(Output.Json) };
                Console.Out.Write(
                    (
                        await ControllerOptions.Connect(arguments).ExportAsync(request, ControllerOptions.Patience())
                    ).Document
                );
            }
        );
        return command;
    }

    private static int ReportOutcome(ApplyReply reply, bool dryRun)
    {
        foreach (StageStatus stage in reply.Pending)
        {
            Output.Message($"Not yet on {stage.Host}:{stage.Stage}: {stage.Status} {stage.Error}".TrimEnd());
        }

        (string message, int exitCode) = reply switch
        {
            { Accepted: false } => ("Refused; the running policy is unchanged.", ExitCode.Failed),
            _ when dryRun => ("Dry run; nothing was changed.", ExitCode.Done),
            { Pending.Count: > 0 } => (
                $"Generation {reply.Generation} is stored, and reaches those stages when they answer. For a host that is gone, use 'ioflow forget'.",
                ExitCode.NotOnEveryStage
            ),
            { StagesInForce: 0 } => (
                $"Generation {reply.Generation} is stored. No stage has registered yet.",
                ExitCode.Done
            ),
            _ => ($"Generation {reply.Generation} is in force on every stage ({reply.StagesInForce}).", ExitCode.Done),
        };
        Output.Message(message);
        return exitCode;
    }

    private static TimeSpan ParseDuration(string text)
    {
        Match parts = Duration().Match(text);
        double seconds = !parts.Success
            ? double.NaN
            : double.Parse(parts.Groups[1].Value, CultureInfo.InvariantCulture)
                * parts.Groups[2].Value.ToLowerInvariant() switch
                {
                    "ms" => 0.001,
                    "m" or "min" => 60,
                    "h" => 3600,
                    _ => 1,
                };
        return seconds <= 86400
            ? TimeSpan.FromSeconds(seconds)
            : throw new IOFlowException($"'{text}' is not a time of up to a day, like 500ms, 30s or 2m");
    }

    [GeneratedRegex(@"^([0-9]+(?:\.[0-9]+)?) ?(ms|s|min|m|h)?$", RegexOptions.IgnoreCase)]
    private static partial Regex Duration();
}
