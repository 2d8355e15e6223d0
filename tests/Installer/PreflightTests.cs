using System.Net;
using IOFlow.Slave.Setup;
using IOFlow.Slave.Windows;

namespace IOFlow.Tests.Installer;

/// <summary>On made-up machines, whose WMI rows have the properties that Microsoft documents.</summary>
public sealed class PreflightTests : IDisposable
{
    private readonly DirectoryInfo _drivers = Directory.CreateTempSubdirectory("ioflow-");
    private readonly FakeSystem _system = new();
    private readonly Wmi _wmi = new();

    public PreflightTests()
    {
        File.WriteAllText(Path.Combine(_drivers.FullName, "ioflow.sys"), "");
        File.WriteAllText(Path.Combine(_drivers.FullName, "ioflow.cer"), "");
    }

    public void Dispose() => _drivers.Delete(recursive: true);

    [Theory]
    [InlineData(MachineRoles.Controller, "os")]
    [InlineData(MachineRoles.Host, "os signing storage-qos smb-direct")]
    [InlineData(MachineRoles.FileServer, "os signing storage-qos fsctl-allow-list smb-direct")]
    public void Run_OnAFitMachine_PassesTheChecksOfItsRoles(MachineRoles roles, string checks)
    {
        _system.Write(DriverSetup.AllowList, "under any name", 0x92524);

        IReadOnlyList<Finding> findings = new Preflight(_system, _wmi, _drivers.FullName).Run(roles);

        Assert.Equal(
            checks.Split(' ').Select(check => (check, Verdict.Pass)),
            findings.Select(each => (each.Check, each.Result))
        );
    }

    [Theory]
    [InlineData("6.3.9600", true, Verdict.Fail)]
    [InlineData("10.0.10586", true, Verdict.Fail)]
    [InlineData("10.0.14393", true, Verdict.Pass)]
    [InlineData("10.0.26100", false, Verdict.Fail)]
    public void Os_OfEachRelease_NeedsServer2016AndX64(string version, bool isX64, Verdict verdict)
    {
        (_system.Version, _system.IsX64) = (Version.Parse(version), isX64);
        Assert.Equal(verdict, Find("os").Result);
    }

    [Fact]
    public void Signing_WithoutTestSigning_FailsALabBuildWithTheRemedy()
    {
        _system.CodeIntegrity = 1;
        Expect("signing", Verdict.Fail, "test signing is off: run 'bcdedit");
        _system.Write(@"SYSTEM\CurrentControlSet\Control\SecureBoot\State", "UEFISecureBootEnabled", 1);
        Expect("signing", Verdict.Fail, "Secure Boot is on");
        File.Delete(Path.Combine(_drivers.FullName, "ioflow.cer"));
        Expect("signing", Verdict.Pass, "no lab build");
        File.Delete(Path.Combine(_drivers.FullName, "ioflow.sys"));
        Expect("signing", Verdict.Fail, "no ioflow.sys");
    }

    [Fact]
    public void StorageQos_WithItsFilterLoaded_WarnsOfTheDisksThatItGoverns()
    {
        static object Disk(string? file, ulong limit = 0, ulong floor = 0, Guid policy = default) =>
            new
            {
                InstanceID = "Microsoft:1",
                HostResource = file is null ? null : new[] { file },
                IOPSLimit = limit,
                IOPSReservation = floor,
                StorageQoSPolicyID = $"{policy}",
            };

        _system.Running.Add("storqosflt");
        Expect("storage-qos", Verdict.Pass, "is loaded");
        _system.Running.Add("ClusSvc");
        Expect("storage-qos", Verdict.Warning, "Get-StorageQosFlow");
        _wmi["Msvm_StorageAllocationSettingData"] = [Disk("free"), Disk(null, limit: 1_000_000_000)];
        Expect("storage-qos", Verdict.Pass, "no disk has");
        _wmi["Msvm_StorageAllocationSettingData"] =
        [
            Disk("free"),
            Disk("c", limit: 1),
            Disk("b", floor: 1),
            Disk("a", policy: Guid.NewGuid()),
        ];
        Expect("storage-qos", Verdict.Warning, "twice: a, b, c");
    }

    [Fact]
    public void AllowList_WithOnlyAnotherProductsCode_Warns()
    {
        _system.Write(DriverSetup.AllowList, "FSCTL_SQL_FILESTREAM_FETCH_OLD_CONTENT", 0x92560);
        Expect("fsctl-allow-list", Verdict.Warning, "lacks 0x92524");
    }

    [Fact]
    public void SmbDirect_OnEitherSide_NamesTheRdmaAdapters()
    {
        _wmi["MSFT_SmbClientNetworkInterface"] =
        [
            new { FriendlyName = "Management", RdmaCapable = false },
            new { FriendlyName = "RDMA 1", RdmaCapable = true },
        ];
        _wmi["MSFT_SmbServerNetworkInterface"] = [new { FriendlyName = "RDMA 2", RdmaCapable = true }];
        Expect("smb-direct", Verdict.Warning, "can use RDMA 1, RDMA 2;");
    }

    [Fact]
    public void Run_WhereWmiFails_SaysWhichCheckWasNotMade()
    {
        _wmi["MSFT_SmbClientNetworkInterface"] = [new { }];
        Expect("smb-direct", Verdict.Warning, "could not be checked: Invalid query");
    }

    private Finding Find(string check) =>
        new Preflight(_system, _wmi, _drivers.FullName).Run(MachineRoles.Stages).Single(each => each.Check == check);

    private void Expect(string check, Verdict verdict, string detail)
    {
        Assert.Equal(verdict, Find(check).Result);
        Assert.Contains(detail, Find(check).Detail);
    }

    private sealed class Wmi : Dictionary<string, object[]>, IMachine
    {
        public IReadOnlyList<WmiRow>? Query(string wmiNamespace, string wmiClass, params string[] properties) =>
            this.GetValueOrDefault(wmiClass)
                ?.Select(row => new WmiRow(
                    properties.ToDictionary(
                        name => name,
                        name =>
                            (row.GetType().GetProperty(name) ?? throw new IOException("Invalid query")).GetValue(row)
                    )
                ))
                .ToList();

        public string? NtPath(string folder) => null;

        public ulong? VirtualBytes(string disk) => null;

        public string? AccountName(string sid) => null;

        public string? AccountSid(string name) => null;

        public IEnumerable<IPAddress> Addresses() => [];
    }
}
