using System.Management;
using System.Net;
using System.Net.NetworkInformation;
using System.Runtime.InteropServices;
using System.Runtime.Versioning;
using System.Security.Principal;
using Microsoft.Win32.SafeHandles;

namespace IOFlow.Slave.Windows;

/// <summary>The calls themselves, with no logic that a test would need to reach.</summary>
[SupportedOSPlatform("windows")]
internal sealed class WindowsMachine : IMachine
{
    private static readonly TimeSpan QueryPatience = TimeSpan.FromSeconds(30);

    public IReadOnlyList<WmiRow>? Query(string wmiNamespace, string wmiClass, params string[] properties)
    {
        try
        {
            // A cluster's namespace refuses anything less.
            ConnectionOptions encrypted = new() { Authentication = AuthenticationLevel.PacketPrivacy };
            using ManagementObjectSearcher searcher = new(
                new ManagementScope(wmiNamespace, encrypted),
                new ObjectQuery($"SELECT {string.Join(", ", properties)} FROM {wmiClass}"),
                new System.Management.EnumerationOptions { Rewindable = false, Timeout = QueryPatience }
            );
            using ManagementObjectCollection instances = searcher.Get();
            List<WmiRow> rows = [];
            foreach (ManagementBaseObject instance in instances)
            {
                using (instance)
                {
                    rows.Add(new WmiRow(properties.ToDictionary(name => name, object? (name) => instance[name])));
                }
            }

            return rows;
        }
        catch (ManagementException error)
            when (error.ErrorCode is ManagementStatus.InvalidNamespace or ManagementStatus.InvalidClass)
        {
            return null;
        }
    }

    public string? NtPath(string folder)
    {
        const uint BackupSemantics = 0x02000000;
        const uint VolumeNameNt = 2;

        // An open that asks for no access conflicts with no other.
        using SafeFileHandle handle = NtFile.Open(folder, 0, FileShare.ReadWrite | FileShare.Delete, BackupSemantics);
        char[] path = new char[short.MaxValue];
        uint length = handle.IsInvalid ? 0 : GetFinalPathNameByHandleW(handle, path, (uint)path.Length, VolumeNameNt);
        return length > 0 && length < path.Length ? new string(path, 0, (int)length) : null;
    }

    public ulong? VirtualBytes(string disk)
    {
        const uint NoParents = 1;

        // Any type of disk; version 2 of the parameters, with GetInfoOnly, which a running VM does not conflict with.
        if (OpenVirtualDisk(new uint[5], disk, 0, NoParents, [2, 1, 0, 0, 0, 0, 0], out SafeFileHandle handle) != 0)
        {
            return null;
        }

        using (handle)
        {
            // GET_VIRTUAL_DISK_INFO_SIZE, whose first field is VirtualSize.
            ulong[] information = [1, 0, 0, 0];
            uint length = (uint)(information.Length * sizeof(ulong));
            return GetVirtualDiskInformation(handle, ref length, information, 0) == 0 ? information[1] : null;
        }
    }

    public string? AccountName(string sid) => Translate<NTAccount>(new SecurityIdentifier(sid));

    public string? AccountSid(string name) => Translate<SecurityIdentifier>(new NTAccount(name));

    public IEnumerable<IPAddress> Addresses() =>
        from adapter in NetworkInterface.GetAllNetworkInterfaces()
        where adapter.OperationalStatus == OperationalStatus.Up
        from unicast in adapter.GetIPProperties().UnicastAddresses
        select unicast.Address;

    private static string? Translate<T>(IdentityReference account)
    {
        try
        {
            return account.Translate(typeof(T)).Value;
        }
        catch (IdentityNotMappedException)
        {
            return null;
        }
    }

    [DllImport("virtdisk", CharSet = CharSet.Unicode, ExactSpelling = true)]
    private static extern uint OpenVirtualDisk(
        uint[] type,
        string path,
        uint access,
        uint flags,
        uint[] parameters,
        out SafeFileHandle disk
    );

    [DllImport("virtdisk", ExactSpelling = true)]
    private static extern uint GetVirtualDiskInformation(
        SafeFileHandle disk,
        ref uint length,
        [In, Out] ulong[] information,
        nint used
    );

    [DllImport("kernel32", CharSet = CharSet.Unicode, ExactSpelling = true)]
    private static extern uint GetFinalPathNameByHandleW(
        SafeFileHandle file,
        [Out] char[] path,
        uint length,
        uint flags
    );
}
