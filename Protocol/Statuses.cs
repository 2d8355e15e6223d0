namespace IOFlow.Protocol;

/// <summary>The statuses of a stage. A flow can have the first and the last. Scripts and metrics depend on the words.</summary>
public static class Statuses
{
    public const string Ok = "Ok";
    public const string Updating = "Updating";
    public const string Refused = "Refused";
    public const string Bypassed = "Bypassed";
    public const string OwnRules = "OwnRules";
    public const string LostCommunication = "LostCommunication";

    public static IReadOnlyList<string> All { get; } = [Ok, Updating, Refused, Bypassed, OwnRules, LostCommunication];
}
