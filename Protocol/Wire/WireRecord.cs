namespace IOFlow.Protocol.Wire;

/// <summary>The kinds of record in a stage's messages, as in drivers/core/include/ioflow_wire.h.</summary>
internal enum WireRecord : ushort
{
    GetQueueInfo = 1,
    GetQueueStats = 2,
    Batch = 3,
    Directory = 4,
    DeclareHops = 5,
    ScanAnswer = 6,
    SetBypass = 7,
    CreateQueueRule = 16,
    RemoveQueueRule = 17,
    ConfigureQueueService = 18,
    ConfigureQueueRouting = 19,
    ConfigureTokenBucket = 20,
    ConfigureTokenBucketCosts = 21,
    Place = 32,
    EnrolledHost = 33,
    Disk = 34,
    Result = 64,
    Event = 65,
    StageInfo = 66,
    DeviceInfo = 67,
    DeviceStats = 68,
    FlowStats = 69,
    MoreStats = 70,
    ScanToDo = 71,
}

public enum StageStatusCode : uint
{
    Ok,
    Malformed,
    UnknownCall,
    BadValue,
    NoSuchDevice,
    StaleVersion,
    OutOfMemory,
}
