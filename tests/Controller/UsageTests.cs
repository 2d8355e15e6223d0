using IOFlow.Controller.Metering;
using IOFlow.Controller.Stages;
using IOFlow.Controller.Store;
using IOFlow.Policies.Language;
using IOFlow.Protocol.Admin;
using IOFlow.Protocol.Control;
using IOFlow.Protocol.Metering;
using Microsoft.Data.Sqlite;

namespace IOFlow.Tests.Controller;

/// <summary>The ledger and a real store, with stages whose reports the test writes. It starts on the hour.</summary>
public sealed class UsageTests : IDisposable
{
    private const ulong HourMs = 3_600_000;

    private readonly DirectoryInfo _folder = Directory.CreateTempSubdirectory("ioflow-usage-");
    private readonly ControllerStore _store;
    private PolicySet _policies = Sample.Applied(
        "vms: {a: {uid: 1}}\npolicies: [{name: p, match: {vms: a}, per: vm, gears: {base: 600 IOPS}}]"
    );
    private Fleet _fleet = null!;
    private UsageLedger _ledger = null!;
    private DateTimeOffset _wallClock = Sample.Now;
    private TimeSpan _now;

    public UsageTests()
    {
        _store = Sample.StoreIn(_folder);
        _store.Open(_wallClock);
        Start();
    }

    public void Dispose()
    {
        SqliteConnection.ClearAllPools();
        _folder.Delete(recursive: true);
    }

    [Fact]
    public void Io_AcrossACrashAndAMigration_CountsOnce()
    {
        Report("h1", 100);
        Save();
        Report("h1", 250);
        Start();
        Report("h1", 400);
        Report("h1", 400);
        Report("h2", 50);
        Report("server", 450, upstream: true);

        ListUsageReply usage = Read();

        Usage disk = usage.Usage.Single(row => row.Disk.Length > 0);
        Assert.Equal(("p", "a", 450UL, 450UL * 4096), (disk.Policy, disk.Vm, disk.Requests, disk.Bytes));
        Assert.DoesNotContain(usage.Gaps, gap => gap.Stage.Length > 0);
    }

    [Fact]
    public void Ceiling_AmendedTwice_IsBilledAtEachRateForItsTime()
    {
        _policies = Sample.Applied("policies: [{name: p, match: {}, max: 100 IOPS}]");
        Start();
        foreach ((int seconds, string max) in new[] { (10, "200 IOPS"), (20, "300 IOPS") })
        {
            Pass(seconds);
            _ledger.NoteAmendment(_fleet.Policies.Policies[0], _fleet, _wallClock, _now);
            _fleet.Amend(
                CeilingChange.Of(_fleet.Policies, _fleet.Policies.Policies[0], [max]).Change!,
                _wallClock,
                _now
            );
        }

        Pass(30);
        Save();
        Pass(5);

        Assert.Equal(
            [(100.0, 10_000UL), (200.0, 20_000UL), (300.0, 35_000UL)],
            Read().Usage.Single().Gears.Select(time => (time.Iops, time.Ms))
        );
    }

    [Fact]
    public void Io_OfAStageThatRestarted_GoesOnAndAGapIsMarked()
    {
        Report("h1", 100);
        Pass(30);
        _ledger.Flows.Register(Registration("h1"), _wallClock.ToUnixTimeMilliseconds());
        Report("h1", 7, began: 2);

        ListUsageReply usage = Read();

        Assert.Equal(107, usage.Usage.Sum(row => (long)row.Requests));
        UsageGap gap = usage.Gaps.Single();
        Assert.Equal(("h1:s", 30_000), (gap.Stage, gap.ToUnixMs - gap.FromUnixMs));
    }

    [Fact]
    public void Usage_WhileTheControllerWasAway_IsSpreadOverThoseHoursAtTheBaseGear()
    {
        Report("h1", 0);
        Save(closed: true);
        _wallClock += TimeSpan.FromHours(4);
        Start();
        Report("h1", 1000);

        Assert.All(Enumerable.Range(0, 4), hour =>
            Assert.Equal(250, Read(hour, hour + 1).Usage.Sum(row => (long)row.Requests))
        );
        Assert.Equal(new GearTime { Iops = 600, Ms = 4 * HourMs }, Read().Usage.SelectMany(row => row.Gears).Single());
        Assert.Equal(4 * HourMs, (ulong)Read().Gaps.Sum(gap => gap.ToUnixMs - gap.FromUnixMs));
    }

    [Theory]
    [InlineData(-5)]
    [InlineData(24 * 365)]
    public void ProvisionedTime_WhenTheWallClockIsStepped_IsStillWhatPassed(int hours)
    {
        Report("h1", 1);
        Pass(600);
        Save();
        _wallClock += TimeSpan.FromHours(hours);
        Pass(600);

        ListUsageReply usage = Read(-10, 10_000);

        Assert.Equal(1_200_000UL, usage.Usage.SelectMany(row => row.Gears).Single().Ms);
        Assert.Equal(1_200_000UL * 100 * 1024, usage.Usage.Single(row => row.Disk.Length > 0).MegabyteMs);
    }

    [Theory]
    [InlineData(-24)]
    [InlineData(24 * 365)]
    public void ProvisionedTime_AfterOneStartWithAWrongClock_IsNeitherLostNorBilledTwice(int hours)
    {
        Report("h1", 1);
        Pass(600);
        foreach (int step in (int[])[hours, -hours])
        {
            Save(closed: true);
            _wallClock += TimeSpan.FromHours(step);
            Start();
        }

        Pass(600);

        Assert.Equal(1_200_000UL, Read(-100, 10_000).Usage.SelectMany(row => row.Gears).Single().Ms);
        Assert.Contains(Read(-100, 10_000).Gaps, gap => gap.Cause.Contains("clock"));
    }

    [Fact]
    public void Provisions_OfAPolicyForEveryVm_LeaveOutAVmThatAnEarlierOneTakes()
    {
        Report("h1", 0);
        _fleet.SetPolicies(
            2,
            Sample.Applied(
                "vms: {a: {uid: 1}, b: {uid: 2}}\npolicies: [{name: gold, match: {vms: a}, min: 9 IOPS}, {name: rest, match: {}, per: vm, max: 3 IOPS}]"
            )
        );

        Assert.Equal(
            [("gold", ""), ("rest", "uid:2")],
            _fleet.CurrentPlan(_wallClock).Provisions().Select(each => (each.Policy.Name, each.Vm))
        );
    }

    [Fact]
    public void Usage_ThatCouldNotBeStored_IsStoredLater()
    {
        Report("h1", 100);
        _ledger.Restore(_ledger.Drain(_fleet, _wallClock, _now).Usage);
        Report("h1", 150);

        Assert.Equal(150, Read().Usage.Sum(row => (long)row.Requests));
    }

    [Fact]
    public void Store_KeepsOnlyTheRetentionsHours()
    {
        _policies = _policies with { Retention = TimeSpan.FromDays(1) };
        Start();
        Report("h1", 1);
        Pass(3 * 86400);
        Save();

        Assert.Equal(25, _store.Usage(0, long.MaxValue).Count());
    }

    [Fact]
    public void Size_OfAHyperVDiskWithNoIo_CountsUnderItsBaseName()
    {
        Report("h1", 0);
        HostedVm vm = new()
        {
            Id = $"{Sample.VmId(1)}",
            Name = "sql",
            DiskBytes = { [$@"\\fs\vms\data_{Sample.VmId(9)}.avhdx"] = 1 << 30 },
        };
        _fleet.Take("h1", new Inventory { Vms = { vm } });
        Pass(0);
        Pass(60);

        Usage disk = Read().Usage.Single(row => row.Vm == "sql");

        Assert.Equal(("data.vhdx", 1024 * 60_000UL), (disk.Disk, disk.MegabyteMs));
    }

    private static Registration Registration(string host) =>
        new()
        {
            Host = host,
            Stage = "s",
            Role = Role.Client,
            Devices = { new Device { Share = "X" } },
        };

    // As a controller that has been killed, and starts with the stages that it had stored.
    private void Start()
    {
        Registration[] stored = [.. _fleet?.Stages.Select(stage => stage.Registration) ?? []];
        (_fleet, _ledger, _now) = (new Fleet(1, 1, _policies), new UsageLedger(_store.UsageBookmarks()), TimeSpan.Zero);
        Array.ForEach(stored, stage => _fleet.Register(stage, null, _now));
        Pass(0);
    }

    private void Pass(int seconds)
    {
        (_wallClock, _now) = (_wallClock.AddSeconds(seconds), _now + TimeSpan.FromSeconds(seconds));
        _ledger.Observe(_fleet, _wallClock, _now);
    }

    private void Report(string host, ulong reads, ulong began = 1, bool upstream = false)
    {
        if (!_fleet.Stages.Any(stage => stage.Registration.Host == host && stage.IsConnected))
        {
            _ledger.Flows.Register(Registration(host), _wallClock.ToUnixTimeMilliseconds());
            _fleet.Register(Registration(host), _ => { }, _now);
            Pass(0);
        }

        FlowCounters flow = new()
        {
            Id = 1,
            Queue = _fleet.CurrentPlan(_wallClock).Provisions().Single().Queue!.Value,
            Vm = "uid:1",
            Disk = "a.vhdx",
            DiskBytes = 100UL << 30,
            Reads = reads,
            Bytes = 4096 * reads,
            GovernedUpstream = upstream,
        };
        Report report = new()
        {
            FirstReportNs = began,
            TimeNs = (ulong)Math.Abs((_wallClock - Sample.Now).TotalNanoseconds),
            Flows = { flow },
        };
        _ledger.Flows.Take(Registration(host), report, _wallClock.ToUnixTimeMilliseconds());
    }

    private void Save(bool closed = false)
    {
        (HourlyUsage usage, Bookmarks bookmarks) = _ledger.Drain(_fleet, _wallClock, _now);
        bookmarks.Closed = closed;
        _store.AddUsage(usage, bookmarks, (int)_policies.Retention.TotalHours);
    }

    private ListUsageReply Read(int fromHour = -1, int toHour = 100)
    {
        Save();
        long first = Sample.Now.ToUnixTimeSeconds() / 3600;
        return _store
            .Usage(first + fromHour, first + toHour)
            .Aggregate(new UsageSum(), (sum, hour) => sum.Add(hour))
            .ToReply();
    }
}
