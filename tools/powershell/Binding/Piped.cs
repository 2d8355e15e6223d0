namespace IOFlow.PowerShell;

/// <summary>Knows piped objects by their properties, so that those from another session or machine serve too.</summary>
internal static class Piped
{
    public static bool Is<T>(this PSObject item) =>
        item.TypeNames.Contains(typeof(T).FullName) || item.TypeNames.Contains($"Deserialized.{typeof(T).FullName}");

    public static string? Text(this PSObject item, string property) =>
        LanguagePrimitives.ConvertTo<string>(item.Properties[property]?.Value) is { Length: > 0 } text ? text : null;

    /// <summary>Of a string, or of one of this module's objects.</summary>
    public static string NameOf<T>(PSObject item) =>
        item.BaseObject as string
        ?? (item.Is<T>() ? item.Text("Name") : null)
        ?? throw Failure.BadInput($"'{item}' is neither a name nor an {typeof(T).FullName}.");
}
