using IOFlow.Lab;
using IOFlow.Policies.Language;
using IOFlow.Protocol.Control;
using IOFlow.Slave;
using IOFlow.Slave.Minifilter;
using IOFlow.Slave.Windows;
using Microsoft.Extensions.Time.Testing;

namespace IOFlow.Tests.Slave;

/// <summary>From WMI rows to the inventory, and to each role's directory.</summary>
public sealed class SurveyTests
{
    private static readonly SlaveOptions Options = new("HV1", "", new([new Uri("http://127.0.0.1")], []));
    private static readonly FakeVm Sql = new(Sample.VmId(1), "sql", [@"D:\vms\log.vhdx", @"\\fs1\vms\sql.vhdx"]);

    private readonly RecordedLog _log = new();
    private readonly FakeMachine _machine = new("HV1")
    {
        Vms = [Sql],
        Volumes = [(@"D:\", "NTFS", @"\Device\HarddiskVolume3")],
    };
    private readonly Surveyor _surveyor;
    private Survey _survey = new() { Inventory = new() };

    public SurveyTests() => _surveyor = new Surveyor(_machine, Options, _log);

    [Fact]
    public void Next_VmStopsIsRenamedAndMigrates_FollowsEachStepWithoutAFullSurvey()
    {
        Assert.Equal([$@"{Sql.Id} sql True D:\vms\log.vhdx \\fs1\vms\sql.vhdx"], Poll());

        _machine.Vms = [Sql with { EnabledState = 6, Name = "db", Disks = [] }];
        Assert.Equal([$"{Sql.Id} db False "], Poll());

        _machine.Vms = [];
        Assert.Empty(Poll());

        FakeVm arriving = Sql with { Planned = true, Disks = [@"\\fs1\vms\a.vhdx"] };
        _machine.Vms = [arriving];
        Assert.Equal([$@"{Sql.Id} sql False \\fs1\vms\a.vhdx"], Poll());

        _machine.Vms = [arriving, arriving with { Planned = false }];
        Assert.Equal([$@"{Sql.Id} sql True \\fs1\vms\a.vhdx"], Poll());
    }

    [Fact]
    public void Next_FolderCannotBeOpened_KeepsItsPathOrElseWarns()
    {
        _machine.Shares = [("vms", @"D:\vms", "*")];
        Poll(full: true);
        Assert.Equal([@"\\HV1\vms", @"\\fs1\vms"], _survey.Inventory.Vms[0].Locations);

        _machine.Volumes = [];
        Poll(full: true);
        Assert.Equal("/Device/HarddiskVolume3/vms", _survey.NtPaths[@"D:\vms"]);
        Assert.Empty(_log.Warnings);

        (_machine.Shares, _machine.Vms) = ([("new", @"E:\new", "*")], [Sql with { Disks = [@"F:\a.vhdx"] }]);
        Poll(full: true);
        Assert.Collection(
            _log.Warnings,
            share => Assert.Contains(@"\\HV1\new is not governed", share, StringComparison.Ordinal),
            disk => Assert.Contains(@"F:\a.vhdx", disk, StringComparison.Ordinal)
        );
    }

    [Fact]
    public void Next_NothingChanged_AsksOnlyForTheVms()
    {
        Poll();
        _machine.Queried.Clear();

        Assert.Single(Poll());
        Assert.Equal(["Msvm_ComputerSystem", "Msvm_PlannedComputerSystem"], _machine.Queried);
    }

    [Fact]
    public void Next_WmiFails_KeepsTheSurveyAndWarnsOnceForEachPart()
    {
        _machine.Shares = [("vms", @"D:\vms", "*")];
        Poll(full: true);
        Survey before = _survey;

        _machine.WmiFailure = new TypeInitializationException("WmiNetUtilsHelper", null);
        Poll(full: true);
        Poll(full: true);

        Assert.Equal(before, _survey);
        Assert.Equal(3, _log.Warnings.Length);
    }

    [Fact]
    public void Next_NoHyperV_IsNormalAndVolumesAreNotTheServers()
    {
        _machine.Vms = null;
        _machine.IpAddresses = ["fe80::1%12", "10.0.0.1", "::1"];

        Assert.Empty(Poll(full: true));
        Assert.Empty(_log.Warnings);
        Assert.Equal(["10.0.0.1", "fe80::1"], _survey.Inventory.Addresses);
        Assert.Empty(Places(Role.Server));
        Assert.Equal([("/Device/HarddiskVolume3", "HV1 D:", false)], Places(Role.Guest));
    }

    [Theory]
    [InlineData(null, null, "")]
    [InlineData("S-1-5-21-9-1", null, "S-1-5-21-9-1")]
    [InlineData("S-1-5-21-9-1", "s-1-5-21-9-3", "S-1-5-21-9-3")]
    [InlineData(null, @"FS1\hyperv", "S-1-5-21-9-2")]
    public void WithAccount_DomainOrOption_GivesTheSid(string? machineSid, string? option, string expected)
    {
        (_machine.MachineSid, _machine.Accounts["S-1-5-21-9-2"]) = (machineSid, @"FS1\hyperv");

        Assert.Equal(
            expected,
            new Surveyor(_machine, Options with { Account = option }, _log).WithAccount(_survey).Inventory.AccountSid
        );
    }

    [Fact]
    public void Compose_ServerOnAClusteredHyperVHost_HasSharesThenVolumesAndLocalPathsOfDisks()
    {
        (_machine.Cluster, _machine.IpAddresses) = ("HVC", ["10.0.0.1"]);
        _machine.Volumes =
        [
            .. _machine.Volumes,
            (@"C:\ClusterStorage\Volume1\", "CSVFS_ReFS", @"\Device\HarddiskVolume8"),
            (@"E:\", "FAT32", @"\Device\HarddiskVolume4"),
            (@"\\?\Volume{1}\", "NTFS", @"\Device\HarddiskVolume1"),
        ];
        _machine.Shares =
        [
            ("all", @"D:\", "*"),
            ("ha", @"C:\ClusterStorage\Volume1\ha", "SOFS"),
            ("printer", "Fax,LocalsplOnly", "*"),
        ];
        _machine.Vms =
        [
            Sql with
            {
                Disks = [.. Sql.Disks, @"D:\both.vhds"],
            },
            new(Sample.VmId(2), "two", [@"D:\BOTH.vhds"]),
        ];
        Poll();
        string[] remote = ["//sofs/HA/a.vhdx", "//10.0.0.1/all/x/b.vhdx", "//fs2/all/c.vhdx", "//hv1/allx/d.vhdx"];
        Peers peers = new()
        {
            Disks =
            {
                remote.Select(
                    (path, i) =>
                        new VmDisk
                        {
                            Path = path,
                            VmSid = "S",
                            Host = $"hv{i}",
                        }
                ),
            },
        };

        Assert.Equal(
            [
                ("/Device/HarddiskVolume3", @"\\HV1\all", false),
                ("/Device/HarddiskVolume8/ha", @"\\SOFS\ha", false),
                ("/Device/HarddiskVolume8", "HVC Volume1", true),
            ],
            Places(Role.Server)
        );
        Assert.Equal(
            [
                ("/Device/HarddiskVolume3/vms/log.vhdx", Identity.OfVm(Sql.Id), ""),
                ("/Device/HarddiskVolume8/ha/a.vhdx", "S", "hv0"),
                ("/Device/HarddiskVolume3/x/b.vhdx", "S", ""),
            ],
            Directories
                .Compose(Role.Server, "HV1", _survey, peers, out _)
                .Disks.Select(disk => (disk.Path, disk.VmSid, disk.Host))
        );
    }

    [Fact]
    public void Compose_MoreSharesThanTheDriverTakes_LeavesTheRestOut()
    {
        _machine.Vms = null;
        _machine.Shares =
        [
            (new string('a', 1024), @"D:\long", "*"),
            .. Enumerable.Range(0, 300).Select(i => ($"s{i}", $@"D:\{i}", "*")),
        ];
        Poll(full: true);

        StageDirectory directory = Directories.Compose(Role.Server, "HV1", _survey, new Peers(), out int leftOut);

        Assert.Equal((256, 45, @"\\HV1\s0"), (directory.Places.Count, leftOut, directory.Places[0].Share));
    }

    [Fact]
    public async Task FindVm_OneThatTheSurveyLacks_PollsWithoutWaitingForTheClock()
    {
        DirectoryInfo state = Directory.CreateTempSubdirectory();
        using (
            MachineWatcher watcher = await MachineWatcher.StartAsync(
                _machine,
                Options with
                {
                    StateFolder = state.FullName,
                },
                new FakeTimeProvider(),
                _log
            )
        )
        {
            _machine.Vms = [Sql, new(Sample.VmId(2), "new", [])];

            await watcher.FindVmAsync(Identity.OfVm(Sample.VmId(2))).WaitAsync(Deployment.Patience);

            Assert.Equal(["sql", "new"], watcher.Survey.Inventory.Vms.Select(vm => vm.Name));
        }

        state.Delete(recursive: true);
    }

    private string[] Poll(bool full = false) =>
        [
            .. (_survey = _surveyor.Next(_survey, full)).Inventory.Vms.Select(vm =>
                $"{vm.Id} {vm.Name} {vm.Running} {string.Join(' ', vm.Disks)}"
            ),
        ];

    private IEnumerable<(string, string, bool)> Places(Role role) =>
        Directories
            .Compose(role, "HV1", _survey, new Peers(), out _)
            .Places.Select(place => (place.Root, place.Share, place.DisksOnly));
}
