namespace IOFlow.Slave.Windows;

/// <summary>All that the slave asks of Windows, but for the driver's port. Any call may block, or throw.</summary>
internal interface IMachine
{
    /// <summary>Every instance of a WMI class. Null if this machine lacks the namespace or the class.</summary>
    IReadOnlyList<WmiRow>? Query(string wmiNamespace, string wmiClass, params string[] properties);

    /// <summary>\Device\HarddiskVolume3\vms for the folder D:\vms, through any link. Null if it cannot be opened.</summary>
    string? NtPath(string folder);

    /// <summary>A virtual disk's size as its VM sees it. Null if it cannot be read.</summary>
    ulong? VirtualBytes(string disk);

    /// <summary>DOMAIN\name, or null.</summary>
    string? AccountName(string sid);

    /// <summary>Null if there is no such account.</summary>
    string? AccountSid(string name);

    IEnumerable<System.Net.IPAddress> Addresses();
}

/// <summary>An instance's properties. WMI leaves any of them null.</summary>
internal sealed class WmiRow(IReadOnlyDictionary<string, object?> values)
{
    public string Text(string property) => values.GetValueOrDefault(property) as string ?? "";

    public string[] Texts(string property) => values.GetValueOrDefault(property) as string[] ?? [];

    public bool Flag(string property) => values.GetValueOrDefault(property) is true;

    public long Number(string property) => Convert.ToInt64(values.GetValueOrDefault(property), null);
}
