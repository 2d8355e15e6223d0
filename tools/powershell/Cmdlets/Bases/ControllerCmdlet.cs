using System.Collections;

namespace IOFlow.PowerShell;

/// <summary>A cmdlet that calls the controller. It does so once its input has ended, so that a pipeline is one change.</summary>
public abstract class ControllerCmdlet : PSCmdlet, IDisposable
{
    private readonly CancellationTokenSource _stop = new();
    private ControllerClient? _own;

    private protected ControllerClient Client => Session.Client ?? (_own ??= new(ControllerAccess.Find()));

    private protected CancellationToken Stop => _stop.Token;

    /// <summary>All that has come to <see cref="Incoming"/>.</summary>
    private protected List<PSObject> Input { get; } = [];

    /// <summary>True also for a pipeline that was empty, which means nothing rather than everything.</summary>
    private protected bool HasInput => MyInvocation.ExpectingInput || Input.Count > 0;

    /// <summary>The parameter that takes the pipeline's objects.</summary>
    private protected virtual PSObject[]? Incoming => null;

    public void Dispose()
    {
        _own?.Dispose();
        _stop.Dispose();
        GC.SuppressFinalize(this);
    }

    // An unset variable must not pass for a parameter that was left out: a match without it is wider.
    protected override void BeginProcessing()
    {
        static bool IsEmpty(object? value) =>
            value is null or "" || (value is IList list && (list.Count == 0 || list.Cast<object>().Any(IsEmpty)));
        if (MyInvocation.BoundParameters.FirstOrDefault(given => IsEmpty(given.Value)).Key is { } name)
        {
            ThrowTerminatingError(Failure.BadInput($"-{name} is null or empty.").ToRecord());
        }
    }

    protected override void ProcessRecord() => Input.AddRange(Incoming?.Where(item => item is not null) ?? []);

    protected override void EndProcessing()
    {
        try
        {
            Run();
        }
        catch (Failure failure) when (failure.Category == ErrorCategory.ObjectNotFound)
        {
            WriteError(failure.ToRecord());
        }
        catch (Failure failure)
        {
            ThrowTerminatingError(failure.ToRecord());
        }
        catch (Exception error) when (error is IOException or UnauthorizedAccessException)
        {
            ThrowTerminatingError(new ErrorRecord(error, "File", ErrorCategory.OpenError, null));
        }
        catch (OperationCanceledException) when (Stop.IsCancellationRequested)
        {
            throw new PipelineStoppedException();
        }
    }

    protected override void StopProcessing() => _stop.Cancel();

    private protected abstract void Run();

    private protected JToken Get(string route) => Client.Get(route, Stop);

    private protected JToken Post(string route, JObject body) => Client.Send(HttpMethod.Post, route, body, Stop);

    private protected Document ReadDocument() => Document.Read(Client, Stop);

    private protected void WriteAll<T>(IEnumerable<T> items) => WriteObject(items, enumerateCollection: true);

    private protected string FullPath(string path) => GetUnresolvedProviderPathFromPSPath(path);

    /// <summary>A name that nothing has is an error, and the others are still served.</summary>
    private protected T[] Find<T>(string kind, IEnumerable<T> items, Func<T, string> name, string[]? patterns) =>
        Names.Pick(items, name, patterns ?? ["*"], absent => WriteError(Failure.Missing(kind, absent).ToRecord()));

    private protected void RequireTarget(object? names)
    {
        if (names is null && !HasInput)
        {
            throw Failure.BadInput("Give -Name, or pipe in what to change.");
        }
    }
}
