using System.Text.RegularExpressions;

namespace IOFlow.PowerShell;

/// <summary>Who gets a policy's whole budget. The first two are as in Windows Storage QoS, numbers included.</summary>
public enum PolicyType
{
    Aggregated,
    Dedicated,
    PerVM,
}

public enum SpareRule
{
    ByWeight,
    ByMin,
}

public enum Enforcement
{
    Auto,
    Client,
    Server,
}

public enum UnscannedAction
{
    Deny,
    Allow,
}

public enum Mode
{
    Enforce,
    Observe,
}

public enum MarkedDirections
{
    Small,
    Both,
}

public enum PromotionOrder
{
    EfficiencyFirst,
    FairnessFirst,
}

public enum TokenRole
{
    Join,
    Reader,
    Administrator,
}

/// <summary>Between ByWeight and a policy file's by-weight.</summary>
internal static class Choices
{
    public static string? Write(Enum? choice) =>
        choice is null ? null : Regex.Replace($"{choice}", @"\B[A-Z]", "-$0").ToLowerInvariant();

    public static T? Read<T>(JToken? map, string key)
        where T : struct =>
        Enum.TryParse(map.Text(key).Replace("-", ""), ignoreCase: true, out T choice) ? choice : null;
}
