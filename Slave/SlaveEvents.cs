using IOFlow.Protocol;
using Microsoft.Extensions.Logging;

namespace IOFlow.Slave;

/// <summary>Administrators filter the Event Log by these, so a number keeps its meaning. docs/command-line.md lists them.</summary>
public static class SlaveEvents
{
    public static readonly EventId Started = 1;
    public static readonly EventId Stopped = 2;
    public static readonly EventId Fatal = 3;
    public static readonly EventId StageConnected = 10;
    public static readonly EventId DriverMissing = 11;
    public static readonly EventId CannotConnect = 12;
    public static readonly EventId StageLost = 13;
    public static readonly EventId Refused = 14;
    public static readonly EventId TooManyPlaces = 15;
    public static readonly EventId Bypass = 16;
    public static readonly EventId ControllerLost = 20;
    public static readonly EventId ControllerFound = 21;
    public static readonly EventId ControllerRefuses = 22;
    public static readonly EventId SurveyFailed = 30;
    public static readonly EventId SurveyRecovered = 31;
    public static readonly EventId StateFile = 40;
    public static readonly EventId Detection = ScanEvents.Detection;
    public static readonly EventId ScanFailed = ScanEvents.Failure;

    public static readonly EventId CannotMark = 60;
}
