using IOFlow.Protocol.Control;

namespace IOFlow.Slave.Windows;

/// <summary>The machine's SMB shares and volumes, from WMI, under the names that the controller knows them by.</summary>
internal static class LocalStorage
{
    public const string SmbNamespace = @"root\Microsoft\Windows\Smb";
    public const string SystemNamespace = @"root\cimv2";
    public const string ClusterNamespace = @"root\MSCluster";

    public static IEnumerable<LocalFolder> ReadShares(IMachine machine, string host) =>
        InOrder(
            from row in machine.Query(SmbNamespace, "MSFT_SmbShare", "Name", "ScopeName", "Path", "Special") ?? []
            where !row.Flag("Special") && row.Text("Path").Contains('\\')
            let server = row.Text("ScopeName") is "" or "*" ? host : row.Text("ScopeName")
            select new LocalFolder { Name = $@"\\{server}\{row.Text("Name")}", Path = row.Text("Path") }
        );

    /// <param name="disks">The VMs' disks. A volume with no mount point, such as for recovery, counts only if it holds one.</param>
    public static IEnumerable<LocalFolder> ReadVolumes(IMachine machine, string host, IEnumerable<string> disks)
    {
        // Every cluster has a Volume1, and its nodes must agree on the name.
        Lazy<string> cluster = new(() =>
            machine.Query(ClusterNamespace, "MSCluster_Cluster", "Name") is [{ } row, ..] ? row.Text("Name") : "CSV"
        );
        return InOrder(
            from row in machine.Query(SystemNamespace, "Win32_Volume", "Name", "FileSystem") ?? []
            let path = row.Text("Name")
            let format = row.Text("FileSystem").ToUpperInvariant()
            let isCsv = format.StartsWith("CSVFS", StringComparison.Ordinal)
            where isCsv || format is "NTFS" or "REFS"
            where path is [_, ':', ..] || disks.Any(disk => disk.StartsWith(path, StringComparison.OrdinalIgnoreCase))
            let mount = path.TrimEnd('\\')
            select new LocalFolder
            {
                Name = isCsv ? $"{cluster.Value} {mount.Split('\\')[^1]}" : $"{host} {mount}",
                Path = path,
            }
        );
    }

    // WMI promises no order, and a new one would read as a change.
    private static LocalFolder[] InOrder(IEnumerable<LocalFolder> folders) =>
        [.. folders.OrderBy(folder => folder.Name, StringComparer.OrdinalIgnoreCase)];
}
