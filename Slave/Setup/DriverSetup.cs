using System.Security.Cryptography;
using System.Text.RegularExpressions;
using IOFlow.Protocol;

namespace IOFlow.Slave.Setup;

/// <summary>Installs and removes the two drivers.</summary>
/// <param name="folder">The driver package.</param>
internal sealed partial class DriverSetup(ISystem system, string folder, Action<string> report)
{
    public const string Minifilter = "ioflow";
    public const string Services = @"SYSTEM\CurrentControlSet\Services";
    public const string AllowList = $@"{Services}\LanmanServer\Parameters\FsctlAllowList";
    public const int TagControlCode = 0x92524;

    private const string Network = "ioflownet";
    private const string NetworkKey = $@"{Services}\{Network}";

    // Left on an uplink, the filter would charge the host's packets a second time.
    private const string BindToSwitches =
        "$ErrorActionPreference = 'Stop'; "
        + "Get-VMSwitch | Enable-VMSwitchExtension -Name 'IOFlow network stage'; "
        + "foreach ($uplink in (Get-VMSwitch -SwitchType External).NetAdapterInterfaceDescriptions) "
        + "{ Disable-NetAdapterBinding -InterfaceDescription $uplink -ComponentID ioflownet }";

    /// <summary>Only a lab build brings its certificate along.</summary>
    public static bool IsTestSigned(string folder) => File.Exists(Path.Combine(folder, "ioflow.cer"));

    /// <summary>Throws unless the package has what these settings need.</summary>
    public void Check(SetupSettings settings)
    {
        if (settings.HasSlave)
        {
            Need("ioflow.sys", "this build has no drivers");
            Need("ioflow.inf", "this build has no drivers");
        }

        if (settings.HasNetworkDriver)
        {
            Need(
                $"{NetworkInf(settings)}.cat",
                "the network driver needs its catalog, which only a build on Windows makes"
            );
        }
    }

    /// <summary>Needs no catalog, unlike the INF, whose values it repeats.</summary>
    public void InstallMinifilter(MachineRoles roles)
    {
        const string Key = $@"{Services}\{Minifilter}";
        const int Client = 1;
        const int Server = 2;
        const int OffloadAndQueryOpen = 7;

        // A host's server stage governs the virtual disks on its own volumes. The driver reads its roles as it loads.
        int stages = roles.HasFlag(MachineRoles.Host) ? Client | Server : Server;
        if (!stages.Equals(system.Read($@"{Key}\Parameters", "Roles")))
        {
            system.Stop(Minifilter);
        }

        report("Loading the driver ioflow.sys");
        string altitude = Altitude().Match(File.ReadAllText(Path.Combine(folder, "ioflow.inf")))
            is { Success: true } line
            ? line.Groups[1].Value
            : throw new IOFlowException($"ioflow.inf in {folder} has no Altitude");
        system.Define(
            new(Minifilter, "IOFlow", $@"\??\{Path.Combine(folder, "ioflow.sys")}", "FSFilter Quota Management")
        );
        system.Write($@"{Key}\Parameters", "Roles", stages);

        // Windows 11 24H2 and Windows Server 2025 look under Parameters.
        foreach (string key in (string[])[Key, $@"{Key}\Parameters"])
        {
            system.Write(key, "SupportedFeatures", OffloadAndQueryOpen);
            system.Write($@"{key}\Instances", "DefaultInstance", "IOFlow");
            system.Write($@"{key}\Instances\IOFlow", "Altitude", altitude);
            system.Write($@"{key}\Instances\IOFlow", "Flags", 0);
        }

        try
        {
            system.Start(Minifilter);
        }
        catch (IOFlowException error)
        {
            throw new IOFlowException(
                $"the driver ioflow.sys did not load: {error.Message}; 'ioflow preflight' checks the usual causes",
                error
            );
        }
    }

    public void RemoveMinifilter()
    {
        system.Stop(Minifilter);
        system.Delete(Minifilter);
    }

    public void AllowTags(bool allow)
    {
        if (allow && system.Read(AllowList, "IOFlowTag") is null)
        {
            // Doing it here would cut every VM off from its disks.
            report("Restart the Server service when it suits: until then it may refuse the hosts' tags");
        }

        system.Write(AllowList, "IOFlowTag", allow ? TagControlCode : null);
    }

    /// <summary>Binding a filter pauses the adapters, so one that is in place is left alone.</summary>
    public void InstallNetwork(SetupSettings settings)
    {
        string inf = NetworkInf(settings);
        byte[] image = File.ReadAllBytes(Path.Combine(folder, $"{Network}.sys"));
        string package = $"{inf} {Convert.ToHexString(SHA256.HashData(image))}";
        if (package.Equals(system.Read(NetworkKey, "InstalledPackage")))
        {
            return;
        }

        RemoveNetwork();
        report("Installing the network driver ioflownet.sys");
        system.Require("netcfg.exe", "-l", Path.Combine(folder, $"{inf}.inf"), "-c", "s", "-i", Network);
        if (settings.Roles.HasFlag(MachineRoles.Host))
        {
            system.Require(
                @"WindowsPowerShell\v1.0\powershell.exe",
                "-NoProfile",
                "-NonInteractive",
                "-Command",
                BindToSwitches
            );
        }

        system.Write(NetworkKey, "InstalledPackage", package);
    }

    public void RemoveNetwork()
    {
        if (system.Names(NetworkKey).Any())
        {
            report("Removing the network driver");
            system.Require("netcfg.exe", "-u", Network);
        }
    }

    private static string NetworkInf(SetupSettings settings) =>
        settings.Roles.HasFlag(MachineRoles.Host) ? "ioflownet-switch" : "ioflownet";

    private void Need(string file, string reason)
    {
        if (!File.Exists(Path.Combine(folder, file)))
        {
            throw new IOFlowException($"{Path.Combine(folder, file)} is missing: {reason}");
        }
    }

    [GeneratedRegex("""^Altitude\s*=\s*"([0-9.]+)""", RegexOptions.Multiline)]
    private static partial Regex Altitude();
}
