namespace IOFlow.Slave.Windows;

/// <summary>The HRESULTs with which a driver turns the slave away.</summary>
internal static class DriverErrors
{
    public const int NotLoaded = unchecked((int)0x80070002);
    public const int AccessDenied = unchecked((int)0x80070005);
    public const int RoleOff = unchecked((int)0x80070032);
    public const int Busy = unchecked((int)0x800700AA);
    public const int VersionMismatch = unchecked((int)0x8007051A);
}
