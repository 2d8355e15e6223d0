namespace IOFlow.PowerShell;

/// <summary>A cmdlet that changes the policy set: all or nothing, and never over another's change.</summary>
public abstract class ChangeCmdlet : ControllerCmdlet
{
    private const int MostAttempts = 30;
    private static readonly TimeSpan LongestWait = TimeSpan.FromDays(1);

    private string? _confirmed;

    [Parameter(HelpMessage = "How long to wait for every stage to have the change. The default is 10 seconds.")]
    [Duration]
    public TimeSpan Timeout { get; set; } = TimeSpan.FromSeconds(10);

    /// <param name="edit">Runs again, on a fresh copy, whenever someone else's change comes first.</param>
    /// <param name="output">Is given the policy set once the change is stored.</param>
    private protected void Edit(Action<Document> edit, Func<Document, IEnumerable<object>>? output = null)
    {
        for (int attempt = 1; ; attempt++)
        {
            Document document = ReadDocument();
            edit(document);
            try
            {
                PolicyText text = document.ToText();
                Submit(HttpMethod.Put, "policies", text.ToRequest(), text, output);
                return;
            }
            catch (Failure failure) when (failure.Id == ControllerClient.Conflict && attempt < MostAttempts)
            {
                // Random, so that two editors do not keep meeting.
                Stop.WaitHandle.WaitOne(Guid.NewGuid().ToByteArray()[0] * attempt / 10);
            }
        }
    }

    /// <summary>A dry run comes first, so that -WhatIf and -Confirm show the controller's own list of changes.</summary>
    private protected void Submit(
        HttpMethod method,
        string route,
        JObject request,
        PolicyText text,
        Func<Document, IEnumerable<object>>? output = null
    )
    {
        if (Timeout > LongestWait)
        {
            throw Failure.BadInput("-Timeout is at most a day.");
        }

        request["timeoutMs"] = (long)Timeout.TotalMilliseconds;
        JToken Send(bool dryRun)
        {
            request["dryRun"] = dryRun;
            JToken reply = Client.Send(method, route, request, Stop, Timeout);
            return reply.Flag("accepted") ? reply : throw Refusal(reply, text);
        }

        JToken trial = Send(dryRun: true);
        string changes = string.Join(Environment.NewLine, trial.Texts("changes").DefaultIfEmpty("No change."));
        if (changes != _confirmed && !ShouldProcess(changes, changes, $"Change the policies of {Client.Active.Host}?"))
        {
            Warn(trial, text);
            return;
        }

        _confirmed = changes;
        JToken result = Send(dryRun: false);
        Warn(result, text);
        WriteAll(output?.Invoke(ReadDocument()) ?? []);
        if (result.Items("pending") is { Length: > 0 } pending)
        {
            IEnumerable<string> stages = pending.Select(stage =>
                $"{stage.Text("host")}:{stage.Text("stage")} ({$"{stage.Text("status")} {stage.Text("error")}".Trim()})"
            );
            string message =
                $"Generation {result.Whole("generation")} is stored, but not yet in force on {string.Join(", ", stages)}.";
            WriteError(new Failure("Pending", ErrorCategory.OperationTimeout, message).ToRecord());
        }
    }

    private protected static Failure Refusal(JToken reply, PolicyText text) =>
        Failure.Refused(
            string.Join(
                Environment.NewLine,
                reply
                    .Items("problems")
                    .Where(problem => !problem.Flag("warning"))
                    .Select(text.Describe)
                    .Append("Nothing has changed.")
            )
        );

    private void Warn(JToken reply, PolicyText text)
    {
        // Any change binds names to VMs anew, so it can alter what an untouched policy means.
        bool rebinds = reply.Texts("changes").Any(change => change.StartsWith("~ VM ", StringComparison.Ordinal));
        foreach (JToken problem in reply.Items("problems"))
        {
            Action<string> write = rebinds || text.IsNews(problem) ? WriteWarning : WriteVerbose;
            write(text.Describe(problem));
        }
    }
}
