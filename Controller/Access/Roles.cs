namespace IOFlow.Controller.Access;

/// <summary>What a token may do. A route that names no roles is for administrators only.</summary>
internal static class Roles
{
    public const string Administrator = "administrator";
    public const string Reader = "reader";
    public const string Host = "host";
    public const string Join = "join";

    public const string Reading = $"{Administrator},{Reader}";
    public const string Joining = $"{Administrator},{Join}";
    public const string Any = $"{Administrator},{Reader},{Host},{Join}";
}
