using System.Text.RegularExpressions;

namespace IOFlow.Policies.Language;

/// <summary>A scanner's name, as a route and a slave's settings give it.</summary>
public static partial class HopName
{
    public const string Default = "scanner";

    public const string Form = "a name of up to 64 letters, digits, dots, dashes and underscores";

    /// <summary>In lower case; null if it is no such name.</summary>
    public static string? Parse(string text) => Shape().IsMatch(text) ? text.ToLowerInvariant() : null;

    [GeneratedRegex(@"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}\z")]
    private static partial Regex Shape();
}
