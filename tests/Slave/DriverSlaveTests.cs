using System.Collections.Concurrent;
using System.Diagnostics;
using Grpc.Net.Client;
using IOFlow.Controller;
using IOFlow.Lab;
using IOFlow.Policies.Language;
using IOFlow.Protocol;
using IOFlow.Protocol.Admin;
using IOFlow.Protocol.Control;
using IOFlow.Slave;
using IOFlow.Slave.Windows;
using Microsoft.Data.Sqlite;

namespace IOFlow.Tests.Slave;

/// <summary>A real slave and a real controller, between a fake driver and a fake machine.</summary>
public sealed class DriverSlaveTests : IAsyncLifetime
{
    private const string Share = @"\\fs1\vms";
    private const string SqlCeiling = "policies: [{name: p, match: {vms: sql}, max: 5 IOPS}]";
    private static readonly FakeVm Sql = new(Sample.VmId(1), "sql", [@"\\FS1.contoso.com\vms\sql.vhdx"]);
    private static readonly string SqlSid = Identity.OfVm(Sql.Id);

    private readonly DirectoryInfo _folder = Directory.CreateTempSubdirectory();
    private readonly RecordedLog _log = new();
    private readonly FakeMachine _host = new("HV1")
    {
        Vms = [Sql],
        MachineSid = "S-1-5-21-9-1",
        IpAddresses = ["10.0.0.1"],
    };
    private readonly FakeDriverStage _client = new(Role.Client);
    private readonly ConcurrentDictionary<string, int> _refusals = [];
    private readonly Dictionary<string, SlaveService> _slaves = [];
    private ControllerService? _controller;
    private Uri _address = null!;
    private GrpcChannel _channel = null!;

    private string Token => ControllerAccess.TokenIn(Path.Combine(_folder.FullName, "controller"));

    private Administration.AdministrationClient Admin => new(_channel);

    public async ValueTask InitializeAsync()
    {
        await StartControllerAsync(port: 0);
        _channel = new ControllerAccess([_address], []).Connect(_address, Token);
    }

    [Fact]
    public async Task Slave_DriverLoadedAndUnloaded_WarnsOnceRegistersWithNoDevicesAndSaysFarewell()
    {
        _refusals["HV1"] = DriverErrors.NotLoaded;
        await StartSlaveAsync("HV1", _host, _client);
        Assert.Contains("not loaded", Assert.Single(_log.Warnings));

        _refusals.Clear();
        await UntilAsync(() => Stages() is [{ Stage: "client", Status: "Ok", Shares: [] }]);
        Assert.Equal(
            [
                @"place|0|//FS1.contoso.com/vms|\\FS1.contoso.com\vms|\\FS1.contoso.com\vms",
                $"disk|//FS1.contoso.com/vms/sql.vhdx|{SqlSid}|",
            ],
            _client.Directory
        );
        Assert.True(Apply(SqlCeiling) is { StagesInForce: 1, Pending: [] });

        _refusals["HV1"] = DriverErrors.NotLoaded;
        _client.Dispose();
        await UntilAsync(() => Stages() is []);
    }

    [Fact]
    public async Task Start_NotAnAdministrator_FailsWithTheCause()
    {
        _refusals["HV1"] = DriverErrors.AccessDenied;

        Exception error = await Assert.ThrowsAsync<UnauthorizedAccessException>(() =>
            StartSlaveAsync("HV1", _host, _client)
        );

        Assert.Contains("administrators", error.Message);
    }

    [Fact]
    public async Task Device_ComesGoesAndReturnsWithNoController_HasItsRulesEachTime()
    {
        await StartSlaveAsync("HV1", _host, _client);
        await UntilAsync(() => Stages() is [_]);
        Apply(SqlCeiling);

        _client.SetDevice(7, Share);
        await UntilAsync(() => Governs(7, SqlSid));
        _client.SetDevice(7, null);
        await UntilAsync(() => Stages() is [{ Status: "Ok", Shares: [] }]);
        Assert.Empty(_log.Warnings);

        await StopSlaveAsync("HV1");
        await UntilAsync(() => Stages() is [{ Status: "LostCommunication" }]);
        await StopControllerAsync();
        await StartSlaveAsync("HV1", _host, _client);
        _client.SetDevice(7, Share);
        await UntilAsync(() => Governs(7, SqlSid));

        // Made again, under the same id.
        _client.SetDevice(7, Share);
        await UntilAsync(() => Governs(7, SqlSid));
    }

    [Fact]
    public async Task FirstOpen_ByANewVmAndAUser_GetsRulesAndRows()
    {
        _client.SetDevice(7, Share);
        _host.Accounts["S-1-5-21-9-500"] = @"CONTOSO\Backup";
        await StartSlaveAsync("HV1", _host, _client);
        Apply("policies: [{name: p, match: [{vms: 'web*'}, {users: backup}], max: 5 IOPS}]");
        FakeVm web = new(Sample.VmId(2), "web1", []);

        _host.Vms = [Sql, web];
        _client.Open(7, Identity.OfVm(web.Id));
        _client.Open(7, "S-1-5-21-9-500");
        _client.Open(7, "");

        await UntilAsync(() => Governs(7, Identity.OfVm(web.Id)) && Governs(7, "S-1-5-21-9-500"));
        await UntilAsync(() => Admin.ListFlows(new()).Flows.Count == 3);
        Assert.Equal(
            [("", @"CONTOSO\Backup", "HV1"), ("", "unknown", "HV1"), ("web1", "", "HV1")],
            Admin.ListFlows(new()).Flows.Select(flow => (flow.Vm, flow.User, flow.Host))
        );
    }

    [Fact]
    public async Task Server_HostsAndTheirDisks_ReachItsDirectoryAndOutlastTheControllerAndWmi()
    {
        FakeMachine files = new("FS1")
        {
            Shares = [("vms", @"D:\Shares\vms", "*")],
            Volumes = [(@"D:\", "NTFS", @"\Device\HarddiskVolume3")],
        };
        FakeDriverStage server = new(Role.Server);
        await StartSlaveAsync("FS1", files, server, Role.Server);
        await StartSlaveAsync("HV1", _host, _client);
        string[] expected =
        [
            @"place|0|/Device/HarddiskVolume3/Shares/vms|\\FS1\vms|\\FS1\vms",
            "host|0|FS1|",
            "host|1|HV1|S-1-5-21-9-1|10.0.0.1",
            $"disk|/Device/HarddiskVolume3/Shares/vms/sql.vhdx|{SqlSid}|HV1",
        ];
        await UntilAsync(() => server.Directory.SequenceEqual(expected));

        await StopControllerAsync();
        await StopSlaveAsync("FS1");
        files.WmiFailure = new PlatformNotSupportedException();
        files.Volumes = [(@"D:\", "NTFS", @"\Device\HarddiskVolume5")];
        FakeDriverStage rebooted = new(Role.Server);
        await StartSlaveAsync("FS1", files, rebooted, Role.Server);

        Assert.Equal(expected.Select(line => line.Replace("Volume3", "Volume5")), rebooted.Directory);
    }

    [Fact]
    public async Task Policy_VmRenamedAndItsNameTaken_FollowsItThroughARestartUntilTheNextApply()
    {
        _client.SetDevice(7, Share);
        await StartSlaveAsync("HV1", _host, _client);
        Apply(SqlCeiling);
        await UntilAsync(() => Governs(7, SqlSid));
        FakeVm impostor = new(Sample.VmId(2), "sql", []);

        _host.Vms = [Sql with { Name = "old" }, impostor];
        _client.Open(7, Identity.OfVm(impostor.Id));
        await UntilAsync(() => Apply(SqlCeiling, dryRun: true).Changes.Count == 1);
        await StopControllerAsync();
        await StartControllerAsync(_address.Port);
        await UntilAsync(() => Stages() is [{ Status: "Ok" }]);
        Assert.Equal((true, false), (Governs(7, SqlSid), Governs(7, Identity.OfVm(impostor.Id))));

        Assert.Contains("now stands for", Assert.Single(Apply(SqlCeiling).Problems).Message);
        Assert.Equal((false, true), (Governs(7, SqlSid), Governs(7, Identity.OfVm(impostor.Id))));
    }

    [Fact]
    public async Task Apply_NameThatTwoVmsHave_IsRefusedAndChangesNothing()
    {
        _host.Vms = [Sql, Sql with { Id = Sample.VmId(2) }];
        await StartSlaveAsync("HV1", _host, _client);
        await UntilAsync(() => Stages() is [_]);

        Assert.True(Apply(SqlCeiling) is { Accepted: false, Problems: [{ Warning: false, Line: 2 }] });
        Assert.Equal(0u, Admin.GetStatus(new()).Generation);
    }

    public async ValueTask DisposeAsync()
    {
        await Task.WhenAll(_slaves.Values.Select(slave => slave.DisposeAsync().AsTask()));
        await StopControllerAsync();
        _channel.Dispose();
        _client.Dispose();
        SqliteConnection.ClearAllPools();
        _folder.Delete(recursive: true);
    }

    private async Task UntilAsync(Func<bool> condition)
    {
        using PeriodicTimer poll = new(TimeSpan.FromMilliseconds(10));
        for (Stopwatch waited = Stopwatch.StartNew(); !condition(); await poll.WaitForNextTickAsync())
        {
            Assert.True(waited.Elapsed < Deployment.Patience, $"timed out; {string.Join("; ", _log.Warnings)}");
        }
    }

    private bool Governs(uint device, string identity) => _client.RulesAt(device).Any(rule => rule.Vm == identity);

    private StageStatus[] Stages() => [.. Admin.GetStatus(new()).Stages];

    private ApplyReply Apply(string lines, bool dryRun = false) =>
        Admin.Apply(
            new ApplyRequest
            {
                Document = $"version: 1\n{lines}",
                DryRun = dryRun,
                TimeoutMs = 20_000,
            }
        );

    private async Task StartControllerAsync(int port)
    {
        _controller = await ControllerService.StartAsync(
            new() { StateFolder = Path.Combine(_folder.FullName, "controller"), Port = port },
            TimeProvider.System,
            _log
        );
        _address = _controller.Access!.Addresses[0];
    }

    private async Task StopControllerAsync() =>
        await (Interlocked.Exchange(ref _controller, null)?.DisposeAsync() ?? default);

    private async Task StartSlaveAsync(
        string host,
        FakeMachine machine,
        FakeDriverStage stage,
        Role role = Role.Client
    ) =>
        _slaves[host] = await SlaveService.StartDriversAsync(
            new SlaveOptions(host, Path.Combine(_folder.FullName, host), new([_address], [])) { JoinToken = Token },
            (asked, onEvent) =>
                asked == Role.Network ? throw new IOException("absent", DriverErrors.NotLoaded)
                : _refusals.TryGetValue(host, out int refusal) ? throw new IOException("refused", refusal)
                : asked != role ? throw new IOException("off", DriverErrors.RoleOff)
                : stage.Connect(onEvent),
            machine,
            TimeProvider.System,
            _log
        );

    private async Task StopSlaveAsync(string host)
    {
        await _slaves[host].DisposeAsync();
        _slaves.Remove(host);
    }
}
