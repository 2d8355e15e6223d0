using System.Collections;
using System.Management.Automation.Language;
using System.Text.RegularExpressions;

namespace IOFlow.PowerShell;

/// <summary>Completes with names from the controller, and with nothing if that does not answer at once.</summary>
public abstract class NameCompleter : IArgumentCompleter
{
    private static readonly TimeSpan Patience = TimeSpan.FromSeconds(3);

    public IEnumerable<CompletionResult> CompleteArgument(
        string commandName,
        string parameterName,
        string wordToComplete,
        CommandAst commandAst,
        IDictionary fakeBoundParameters
    )
    {
        try
        {
            using CancellationTokenSource patience = new(Patience);
            using ControllerClient? own = Session.Client is null ? new(ControllerAccess.Find()) : null;
            string start = wordToComplete.Trim('\'', '"');
            return
            [
                .. Candidates(own ?? Session.Client!, patience.Token)
                    .Where(name => name.Length > 0 && Names.Fits($"{start}*", name))
                    .Distinct(Names.Comparer)
                    .OrderBy(name => name, Names.Comparer)
                    .Select(name => new CompletionResult(Quote(name), name, CompletionResultType.ParameterValue, name)),
            ];
        }
        catch (Exception error) when (error is Failure or OperationCanceledException)
        {
            return [];
        }
    }

    private protected abstract IEnumerable<string> Candidates(ControllerClient controller, CancellationToken stop);

    private static string Quote(string name) =>
        Regex.IsMatch(name, @"^\p{L}[\w.-]*\z") ? name : $"'{CodeGeneration.EscapeSingleQuotedStringContent(name)}'";
}

public sealed class PolicyCompleter : NameCompleter
{
    private protected override IEnumerable<string> Candidates(ControllerClient controller, CancellationToken stop) =>
        Document.Read(controller, stop).Policies.Select(policy => policy.Text("name"));
}

public sealed class VMCompleter : NameCompleter
{
    private protected override IEnumerable<string> Candidates(ControllerClient controller, CancellationToken stop) =>
        controller
            .Get("topology", stop)
            .Items("vms")
            .Select(vm => vm.Text("name"))
            .Concat(Document.Read(controller, stop).Vms.Properties().Select(vm => vm.Name));
}

public sealed class VolumeCompleter : NameCompleter
{
    private protected override IEnumerable<string> Candidates(ControllerClient controller, CancellationToken stop) =>
        controller.Get("status", stop).Items("shares").Select(share => share.Text("name"));
}

public sealed class HostCompleter : NameCompleter
{
    private protected override IEnumerable<string> Candidates(ControllerClient controller, CancellationToken stop) =>
        controller.Get("status", stop).Items("stages").Select(stage => stage.Text("host"));
}
