using System.Security.Cryptography;
using System.Security.Cryptography.X509Certificates;
using System.Text.Json.Nodes;
using IOFlow.Controller.Store;
using IOFlow.Lab;
using IOFlow.Protocol;
using IOFlow.Protocol.Admin;
using IOFlow.Tests.Windows;

namespace IOFlow.Tests.Installer;

/// <summary>The MSI under Wine's msiexec. One test, because a prefix takes long to make.</summary>
public sealed class MsiTests : WineTest
{
    private const string Program = @"C:\Program Files\IOFlow\ioflow.exe";

    /// <summary>1603, in the byte that Linux keeps.</summary>
    private const int Failed = 1603 % 256;

    private string Programs => Path.Combine(Drive, "Program Files/IOFlow");

    private string Module => Path.Combine(Drive, "Program Files/WindowsPowerShell/Modules/IOFlow");

    private string Data => Path.Combine(Drive, "ProgramData/IOFlow");

    [Fact]
    public async Task Msi_UnderWine_RollsBackInstallsUpgradesRefusesADowngradeAndUninstalls()
    {
        Need(Packages.Msi);
        await Task.WhenAll(StartWineAsync(), Lab.ControllerAsync());
        string token = (await Lab.Admin.CreateTokenAsync(new() { Role = "join" })).Secret;

        // Wine reports test signing as off.
        string[] host =
        [
            "ROLES=host,file-server",
            $"CONTROLLER={Lab.Controller}",
            "HOST_NAME=hv1",
            $"JOIN_TOKEN={token}",
            "SKIP_PREFLIGHT=yes",
        ];

        await FailedDriverAsync(host);
        string secret = await InstallAsync(host, token);
        await UpgradeAsync(secret);

        // Wine does not log a launch condition's message.
        string downgrade = await MsiAsync(Failed, "/i", Packages.Msi);
        Assert.Contains("Property(S): NEWER_FOUND = {", downgrade);
        Assert.DoesNotContain("InstallInitialize", downgrade);
        await SlaveStagesAsync(2);

        await BecomeControllerAsync();
        await MsiAsync(0, "/x", Packages.NextMsi);
        await AssertGoneAsync();
        Assert.Equal(secret, File.ReadAllText(Path.Combine(Data, "slave/host.token")));
        Assert.True(File.Exists(Path.Combine(Data, "controller/ioflow.db")));
    }

    private async Task FailedDriverAsync(string[] host)
    {
        Assert.Contains("PURGE must be yes or no", await MsiAsync(Failed, "/i", Packages.Msi, "PURGE=0"));
        string manager = Path.Combine(System32, "drivers/fltmgr.sys");
        File.Move(manager, $"{manager}.away");

        string log = await MsiAsync(Failed, ["/i", Packages.Msi, .. host]);

        Assert.Contains("Set-up failed: ioflow: the driver ioflow.sys did not load", log);
        await AssertGoneAsync();
        File.Move($"{manager}.away", manager);
    }

    private async Task<string> InstallAsync(string[] host, string token)
    {
        string log = await MsiAsync(0, ["/i", Packages.Msi, .. host]);

        await SlaveStagesAsync(2);
        string registry = await RegistryAsync();
        Assert.Contains($"slave --service --controller={Lab.Controller} --host=hv1", registry);
        Assert.Contains("\"IOFlowTag\"=dword:00092524", registry);
        Assert.Contains(
            @"Program Files\IOFlow",
            await WineAsync("reg", "query", @"HKLM\SYSTEM\CurrentControlSet\Control\Session Manager\Environment")
        );
        Assert.Contains("Loading the driver", log);

        // Wine knows nothing of MsiHiddenProperties, and ends its log with every property.
        Assert.DoesNotContain(
            token,
            log[..log.IndexOf("Property(S)", StringComparison.Ordinal)]
                + registry
                + string.Concat(Directory.GetFiles($"{Data}/slave", "*.token").Select(File.ReadAllText))
        );
        Assert.Equal(Packages.Listing(Packages.Module), Packages.Listing(Module));
        Assert.Equal(Packages.Listing($"{Artifacts}/drivers"), Packages.Listing($"{Programs}/drivers"));

        (int exitCode, string json) = await TryWineAsync(Program, "preflight", "--json");
        Dictionary<string, string> results = JsonNode.Parse(json)!["checks"]!
            .AsArray()
            .ToDictionary(each => $"{each!["check"]}", each => $"{each!["result"]}");
        Assert.Equal(
            (1, "Pass", "Fail", "Pass"),
            (exitCode, results["os"], results["signing"], results["fsctl-allow-list"])
        );
        return File.ReadAllText(Path.Combine(Data, "slave/host.token"));
    }

    private async Task UpgradeAsync(string secret)
    {
        await WineAsync(
            "reg",
            "add",
            @"HKLM\SYSTEM\CurrentControlSet\Services\ioflow\Parameters",
            "/v",
            "TrustDiskMap",
            "/t",
            "REG_DWORD",
            "/d",
            "1"
        );

        // Windows tells the older version that it is being upgraded, and Wine does not.
        await Lab.RunAsync(
            "msibuild",
            Assert.Single(Directory.GetFiles(Path.Combine(Drive, "windows/Installer"), "*.msi")),
            "-q",
            "INSERT INTO Property (Property, Value) VALUES ('UPGRADINGPRODUCTCODE', 'next')"
        );

        await MsiAsync(0, "/i", Packages.NextMsi, "SKIP_PREFLIGHT=yes");

        Assert.Contains("unloaded, with nothing left behind", Read("simulation.log"));
        await SlaveStagesAsync(2);
        Assert.All((await Lab.Admin.GetStatusAsync(new GetStatusRequest())).Stages, stage =>
            Assert.Equal("hv1", stage.Host)
        );
        string registry = await RegistryAsync();
        Assert.Contains("\"TrustDiskMap\"=dword:00000001", registry);
        Assert.DoesNotContain($"\"DisplayVersion\"=\"{Product.Version}\"", registry);
        Assert.Equal(secret, File.ReadAllText(Path.Combine(Data, "slave/host.token")));
    }

    // Wine can neither make a certificate, read an elliptic key nor serve TLS. So the controller gets a database that has
    // one with an RSA key, and loopback.
    private async Task BecomeControllerAsync()
    {
        string state = Path.Combine(Data, "controller");
        using RSA key = RSA.Create();
        using X509Certificate2 certificate = new CertificateRequest(
            "CN=qos",
            key,
            HashAlgorithmName.SHA256,
            RSASignaturePadding.Pkcs1
        ).CreateSelfSigned(Sample.Now, Sample.Now.AddDays(1));
        ControllerStore store = new(
            DatabaseLocation.OfFile(Path.Combine(Directory.CreateDirectory(state).FullName, "ioflow.db"))
        );
        store.Open(Sample.Now);
        store.KeepCertificate(() => certificate.Export(X509ContentType.Pkcs12));
        Child first = Lab.IOFlow("controller", "--state", state, "--port", "0");
        await Lab.ReadyAsync(first);
        int port = ControllerAccess.In(state).Addresses[0].Port;
        await first.StopAsync();

        await WineAsync(
            Program,
            "setup",
            "apply",
            "--roles",
            "controller",
            "--listen",
            "127.0.0.1",
            "--port",
            $"{port}"
        );

        Assert.Contains("generation", await Lab.IOFlow("status", "--json", "--state", state).SucceedAsync());
        Assert.DoesNotContain("IOFlowSlave", await RegistryAsync());
    }

    private async Task AssertGoneAsync()
    {
        Assert.False(Directory.Exists(Programs) || Directory.Exists(Module));
        Assert.DoesNotContain((await RegistryAsync()).Split('\n'), line =>
            line.Contains("ioflow", StringComparison.OrdinalIgnoreCase)
        );
    }

    /// <summary>Returns the log.</summary>
    private async Task<string> MsiAsync(int expected, params string[] arguments)
    {
        string log = $"{Guid.NewGuid():N}.log";
        (int exitCode, _) = await TryWineAsync([
            "msiexec",
            arguments[0],
            $"Z:{arguments[1].Replace('/', '\\')}",
            "/qn",
            "/l*v",
            $@"C:\{log}",
            .. arguments[2..],
        ]);
        Assert.True(
            exitCode == expected,
            $"msiexec exited with {exitCode}: {string.Join('\n', Read(log).Split('\n').Where(line => line.Contains("IOFlow:")))}"
        );
        return Read(log);
    }

    private async Task<string> RegistryAsync()
    {
        await WineAsync("reg", "export", "HKLM", @"C:\machine.reg", "/y");
        return Read("machine.reg");
    }
}
