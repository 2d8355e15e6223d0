using IOFlow.Lab;
using IOFlow.Protocol;
using IOFlow.Slave.Setup;
using IOFlow.Tests.Controller;
using IOFlow.Tests.Slave;

namespace IOFlow.Tests.Installer;

/// <summary>Set-up on a made-up Windows, which joins a real controller.</summary>
public sealed class MachineSetupTests : ServedTest
{
    private const string Parameters = $@"{DriverSetup.Services}\ioflow\Parameters";

    private readonly FakeSystem _system = new();
    private readonly List<string> _reports = [];

    private string Address => $"controller={Service.Access!.Addresses[0]}";

    private MachineSetup Setup =>
        new(_system, new FakeMachine("hv1"), PathOf("Program Files"), PathOf("data"), _reports.Add)
        {
            JoinPatience = Deployment.Patience,
        };

    [Theory]
    [InlineData("host", 3, null)]
    [InlineData("File-Server", 2, 0x92524)]
    [InlineData("host, file-server,tools", 3, 0x92524)]
    public async Task Apply_ARole_JoinsAndSetsUpItsStagesWithoutKeepingTheToken(string roles, int stages, int? allowed)
    {
        string token = TokenOf("join");

        await ApplyAsync(token, $"roles={roles}", Address, "host=hv1");

        Assert.Equal(["IOFlowSlave", "ioflow"], _system.Running.Order(StringComparer.Ordinal));
        Assert.Equal(stages, _system.Read(Parameters, "Roles"));
        Assert.Equal("243501", _system.Read($@"{Parameters}\Instances\IOFlow", "Altitude"));
        Assert.Equal(allowed, _system.Read(DriverSetup.AllowList, "IOFlowTag"));
        Assert.Contains(Admin.ListTokens(new()).Tokens, each => each.Name == "host/hv1");
        Assert.DoesNotContain(token, string.Concat([.. _system.State, .. _reports, .. Files()]));
    }

    [Theory]
    [InlineData("roles=hyperv", "'hyperv' is not a role")]
    [InlineData("controller=none", "needs its controller's address")]
    [InlineData("controller=ftp://qos1", "is not a controller address")]
    [InlineData("fingerprint=12", "64 hexadecimal digits")]
    [InlineData("account=refused", "the service refuses it")]
    [InlineData("network-driver=maybe", "yes or no")]
    [InlineData("network-driver=yes", "ioflownet-switch.cat is missing")]
    [InlineData("roles=controller port=0", "not 0")]
    [InlineData("roles=controller certificate=qos.pfx", "not the full path of a file")]
    public async Task Apply_ABadSetting_NamesItAndChangesNothing(string settings, string cause)
    {
        IOFlowException error = await Assert.ThrowsAsync<IOFlowException>(() =>
            ApplyAsync(TokenOf("join"), ["roles=host", Address, .. settings.Split(' ')])
        );

        Assert.Contains(cause, error.Message);
        Assert.Empty(_system.State);
        Assert.Empty(Files());
    }

    [Fact]
    public async Task Apply_WithoutRightsOrTestSigningOrAGoodToken_ChangesNothing()
    {
        async Task RefusedAsync(string? token, string cause) =>
            Assert.Contains(
                cause,
                (await Assert.ThrowsAsync<IOFlowException>(() => ApplyAsync(token, "roles=host", Address))).Message
            );

        await RefusedAsync(Secret.New(), "cannot join");
        await RefusedAsync(null, "ioflow token create");
        _system.CodeIntegrity = 1;
        await RefusedAsync(TokenOf("join"), "test signing is off");
        _system.IsElevated = false;
        await RefusedAsync(TokenOf("join"), "elevated");

        Assert.Empty(_system.State);
        Assert.Empty(Files());
    }

    [Theory]
    [InlineData("ioflow", "ioflow.sys did not load")]
    [InlineData("netcfg.exe", "exited with 1: It failed.")]
    [InlineData(@"WindowsPowerShell\v1.0\powershell.exe", "exited with 1")]
    [InlineData("IOFlowController", "IOFlowController")]
    [InlineData("IOFlowSlave", "IOFlowSlave")]
    public async Task Apply_WhereAStepFails_GoesBackToNothingOrToTheEarlierSettings(string step, string cause)
    {
        WriteDriver("ioflownet-switch.cat", "");
        async Task FailAsync()
        {
            string[] before = _system.State;
            _system.Failing = step;
            IOFlowException error = await Assert.ThrowsAsync<IOFlowException>(() =>
                ApplyAsync(TokenOf("join"), "roles=host,controller", Address, "network-driver=yes", "database=Host=db1")
            );
            Assert.Contains(cause, error.Message);
            Assert.Equal(before, _system.State);
            Assert.Null(SetupSettings.DatabaseIn(PathOf("data/controller")));
        }

        await FailAsync();
        await ApplyAsync(TokenOf("join"), "roles=file-server", Address);
        await FailAsync();
    }

    [Fact]
    public async Task Apply_AfterStopWithTheControllerAway_KeepsEverySettingAndTheNetworkDriver()
    {
        WriteDriver("ioflownet.cat", "");
        await ApplyAsync(TokenOf("join"), "roles=file-server", Address, "network-driver=yes", "probes=10.0.1.7");
        _system.Write(Parameters, "TrustDiskMap", 1);
        string[] before = [.. _system.State, .. Files()];
        Assert.Contains(_system.Commands, command =>
            command.EndsWith("protocol=UDP localport=7462", StringComparison.Ordinal)
        );
        _system.Commands.Clear();
        await StopAsync();

        Setup.Stop();
        Assert.Empty(_system.Running);
        await ApplyAsync(null);

        Assert.Equal(before, _system.State.Concat(Files()));
        Assert.DoesNotContain(_system.Commands, command => command.StartsWith("net", StringComparison.Ordinal));

        WriteDriver("ioflownet.sys", "a newer one");
        await ApplyAsync(null);
        Assert.Equal(
            ["netcfg.exe -u", "netcfg.exe -l"],
            _system.Commands.Where(command => command[0] == 'n').Select(command => command[..13])
        );
    }

    [Fact]
    public async Task Apply_ControllerAndHost_PointsTheSlaveAtItsOwnControllerAndHidesTheDatabase()
    {
        Directory.CreateDirectory(PathOf("data"));
        Directory.CreateSymbolicLink(PathOf("data/controller"), State);

        await ApplyAsync(null, "roles=controller,host", "host=hv1", "database=Host=db1;Password=s3cret");

        Assert.EndsWith("controller --service --listen=::", _system.Services["IOFlowController"]);
        Assert.Contains(
            $"--{Address} --fingerprint={Service.Access!.Fingerprints[0]}",
            _system.Services["IOFlowSlave"]
        );
        Assert.Contains(Admin.ListTokens(new()).Tokens, each => each.Name == "host/hv1");
        Assert.Equal("Host=db1;Password=s3cret", SetupSettings.DatabaseIn(State));
        Assert.DoesNotContain("s3cret", string.Concat(_system.State));
    }

    [Fact]
    public async Task Remove_OfEveryRole_LeavesOnlyTheDataUnlessPurged()
    {
        WriteDriver("ioflownet-switch.cat", "");
        await ApplyAsync(TokenOf("join"), "roles=host,file-server,controller", Address, "network-driver=yes");

        await Setup.RemoveAsync(withData: false);

        Assert.Empty(_system.State);
        Assert.Equal("netsh.exe advfirewall firewall delete rule name=IOFlow controller", _system.Commands[^1]);
        await ApplyAsync(null, "roles=host", Address);
        await Setup.RemoveAsync(withData: true);
        Assert.False(Directory.Exists(PathOf("data")));
    }

    [Theory]
    [InlineData(@"--account=CONTOSO\hv1$", @"--account=CONTOSO\hv1$")]
    [InlineData("--host=a\" --state=\"b", "\"--host=a\\\" --state=\\\"b\"")]
    [InlineData(@"--key=C:\my keys\", @"""--key=C:\my keys\\""")]
    [InlineData(@"a\""b", @"""a\\\""b""")]
    public void Line_OfAnyWord_KeepsItOneWord(string word, string quoted) =>
        Assert.Equal($"\"C:\\a b.exe\" {quoted}", Commands.Line(@"C:\a b.exe", [word]));

    private Task ApplyAsync(string? token, params string[] settings)
    {
        if (!File.Exists(PathOf("Program Files/drivers/ioflow.inf")))
        {
            WriteDriver("ioflow.inf", "[Strings]\r\nAltitude    = \"243501\"\r\n");
            Array.ForEach(["ioflow.sys", "ioflownet.sys", "ioflow.cer"], file => WriteDriver(file, ""));
        }

        Dictionary<string, string?> changes = [];
        Array.ForEach(settings, setting => changes[setting.Split('=')[0]] = setting.Split('=', 2)[1]);
        return Setup.ApplyAsync(
            new(changes, words => words.Contains("--account=refused") ? ["the service refuses it"] : [])
            {
                JoinToken = token,
            }
        );
    }

    private void WriteDriver(string file, string text) =>
        File.WriteAllText(
            Path.Combine(Directory.CreateDirectory(PathOf("Program Files/drivers")).FullName, file),
            text
        );

    private IEnumerable<string> Files() =>
        Directory.Exists(PathOf("data"))
            ? Directory.GetFiles(PathOf("data"), "*", SearchOption.AllDirectories).Select(File.ReadAllText)
            : [];
}
