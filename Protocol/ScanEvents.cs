namespace IOFlow.Protocol;

/// <summary>A scan's alert has the same event id in the slave's log and in the controller's list.</summary>
public static class ScanEvents
{
    public const int Detection = 50;
    public const int Failure = 51;
}
