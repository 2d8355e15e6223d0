namespace IOFlow.Protocol;

/// <summary>A failure that the user can act on. Its message is shown as it is, with no stack trace.</summary>
public sealed class IOFlowException(string message, Exception? cause = null) : Exception(message, cause);
