namespace IOFlow.Policies.Language;

/// <summary>Hosts' names and addresses, and patterns for them.</summary>
public static class HostName
{
    /// <summary>An IP address, or a pattern for some such as 10.0.*.</summary>
    public static bool IsAddress(string text) =>
        text.Contains(':') || (text.Contains('.') && text.All(c => char.IsAsciiDigit(c) || c is '.' or '*' or '?'));

    /// <summary>An address stays whole.</summary>
    public static string FirstLabel(string text) =>
        !IsAddress(text) && text.IndexOf('.') is > 0 and var dot ? text[..dot] : text;
}
