namespace IOFlow.PowerShell;

/// <summary>What a user is told, with the id that scripts see in FullyQualifiedErrorId.</summary>
internal sealed class Failure(string id, ErrorCategory category, string message) : Exception(message)
{
    public string Id { get; } = id;

    public ErrorCategory Category { get; } = category;

    public static Failure BadInput(string message) => new("InvalidArgument", ErrorCategory.InvalidArgument, message);

    public static Failure NotFound(string message) => new("NotFound", ErrorCategory.ObjectNotFound, message);

    public static Failure Missing(string kind, string name) => NotFound($"There is no {kind} '{name}'.");

    public static Failure Refused(string message) => new("Refused", ErrorCategory.InvalidOperation, message);

    public static Failure Unreachable(string message) => new("Unreachable", ErrorCategory.ConnectionError, message);

    public ErrorRecord ToRecord() => new(this, Id, Category, null);
}
