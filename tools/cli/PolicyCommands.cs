using System.CommandLine;
using IOFlow.Policies.Language;
using IOFlow.Protocol.Admin;

namespace IOFlow.Cli;

/// <summary>validate, apply, ceiling, rollback and export.</summary>
internal static class PolicyCommands
{
    private static readonly Argument<string> FileArgument = new("FILE")
    {
        Description = "A policy file: YAML or JSON.",
    };

    private static readonly Option<bool> DryRun = new("--dry-run")
    {
        Description = "Show the difference, and change nothing.",
    };

    private static readonly Option<TimeSpan> Timeout = new("--timeout")
    {
        Description = "How long to wait for the stages: 500ms, 30s, 2m.",
        HelpName = "T",
        DefaultValueFactory = _ => TimeSpan.FromSeconds(10),
        CustomParser = result =>
            ControllerOptions.Checked(result, () => Duration.Parse(result.Tokens[0].Value, mostDays: 1)),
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
        Option<bool> force = new("--force") { Description = "Overwrite others' edits, and those of cmdlets, unseen." };
        Option<uint?> ifGeneration = new("--if-generation")
        {
            Description = "Refuse unless this generation is still in force.",
            HelpName = "N",
        };
        Command command = new("apply", "Replace the policy set, all or nothing, and wait until every stage has it.")
        {
            FileArgument,
            DryRun,
            Timeout,
            force,
            ifGeneration,
            Output.Json,
            ControllerOptions.All,
        };
        command.SetAction(
            async (arguments, _) =>
            {
                string path = arguments.GetRequiredValue(FileArgument);
                TimeSpan wait = arguments.GetValue(Timeout);
                ApplyRequest request = new()
                {
                    Document = PolicyText.Read(path),
                    DryRun = arguments.GetValue(DryRun),
                    Force = arguments.GetValue(force),
                    TimeoutMs = (uint)wait.TotalMilliseconds,
                };
                if (arguments.GetValue(ifGeneration) is { } generation)
                {
                    request.IfGeneration = generation;
                }

                ApplyReply reply = await ControllerOptions
                    .Connect(arguments)
                    .ApplyAsync(request, ControllerOptions.Patience(wait));
                return Report(path, reply, arguments);
            }
        );
        return command;
    }

    public static Command Ceiling()
    {
        Argument<string> policy = new("POLICY") { Description = "Its name." };
        Argument<string[]> max = new("RATE")
        {
            Description = "Its new max, such as 500 IOPS 20 MB/s; or 0 for none.",
            Arity = ArgumentArity.OneOrMore,
        };
        Command command = new("ceiling", "Change one policy's max, and wait until every stage has it.")
        {
            policy,
            max,
            DryRun,
            Timeout,
            Output.Json,
            ControllerOptions.All,
        };
        command.SetAction(
            async (arguments, _) =>
            {
                TimeSpan wait = arguments.GetValue(Timeout);
                SetCeilingRequest request = new()
                {
                    Policy = arguments.GetRequiredValue(policy),
                    Max = { Rates(arguments.GetRequiredValue(max)) },
                    DryRun = arguments.GetValue(DryRun),
                    TimeoutMs = (uint)wait.TotalMilliseconds,
                };
                return Report(
                    "the policy set",
                    await ControllerOptions
                        .Connect(arguments)
                        .SetCeilingAsync(request, ControllerOptions.Patience(wait)),
                    arguments
                );
            }
        );
        return command;
    }

    public static Command Rollback()
    {
        Argument<uint?> generation = new("GENERATION")
        {
            Description = "As 'ioflow history' shows it. Default: the one before the one in force.",
            Arity = ArgumentArity.ZeroOrOne,
        };
        Command command = new("rollback", "Apply an earlier policy set again, as a new generation.")
        {
            generation,
            DryRun,
            Timeout,
            Output.Json,
            ControllerOptions.All,
        };
        command.SetAction(
            async (arguments, _) =>
            {
                TimeSpan wait = arguments.GetValue(Timeout);
                RollbackRequest request = new()
                {
                    DryRun = arguments.GetValue(DryRun),
                    TimeoutMs = (uint)wait.TotalMilliseconds,
                };
                if (arguments.GetValue(generation) is { } wanted)
                {
                    request.Generation = wanted;
                }

                ApplyReply reply = await ControllerOptions
                    .Connect(arguments)
                    .RollbackAsync(request, ControllerOptions.Patience(wait));
                return Report("the earlier policy set", reply, arguments);
            }
        );
        return command;
    }

    public static Command Export()
    {
        Option<uint?> generation = new("--generation") { Description = "Print an earlier one.", HelpName = "N" };
        Command command = new("export", "Print the policy set as a file that apply takes back unchanged.")
        {
            generation,
            Output.File,
            Output.Json,
            ControllerOptions.All,
        };
        command.SetAction(
            async (arguments, _) =>
            {
                ExportRequest request = new() { Json = arguments.GetValue(Output.Json) };
                if (arguments.GetValue(generation) is { } wanted)
                {
                    request.Generation = wanted;
                }

                Output.WriteDocument(
                    arguments,
                    (
                        await ControllerOptions.Connect(arguments).ExportAsync(request, ControllerOptions.Patience())
                    ).Document
                );
            }
        );
        return command;
    }

    private static int Report(string path, ApplyReply reply, ParseResult arguments)
    {
        PolicyText.Report(path, reply.Problems);
        if (arguments.GetValue(Output.Json))
        {
            Output.WriteJson(reply);
        }
        else if (reply.Accepted)
        {
            reply.Changes.DefaultIfEmpty("No changes.").ToList().ForEach(Output.Result);
        }

        foreach (StageStatus stage in reply.Pending)
        {
            Output.Message($"Not yet on {stage.Host}:{stage.Stage}: {stage.Status} {stage.Error}".TrimEnd());
        }

        (string message, int exitCode) = reply switch
        {
            { Accepted: false } => ("Refused; the running policy is unchanged.", ExitCode.Failed),
            _ when arguments.GetValue(DryRun) => ("Dry run; nothing was changed.", ExitCode.Done),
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

    /// <summary>Without quotes, a shell parts a number from its unit.</summary>
    private static List<string> Rates(string[] words)
    {
        List<string> rates = [];
        foreach (string word in words)
        {
            if (rates is [.., [.., >= '0' and <= '9']] && word is [not (>= '0' and <= '9' or '.'), ..])
            {
                rates[^1] += $" {word}";
            }
            else
            {
                rates.Add(word);
            }
        }

        return rates;
    }
}
