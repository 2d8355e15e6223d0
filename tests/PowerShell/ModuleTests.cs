using System.Security.Cryptography;
using System.Security.Cryptography.X509Certificates;
using System.Xml.Linq;
using IOFlow.Lab;
using IOFlow.Tests.Compatibility;
using IOFlow.Tests.EndToEnd;
using IOFlow.Tests.Installer;

namespace IOFlow.Tests.PowerShell;

/// <summary>The built module, in PowerShell 7 on Linux. The Pester tests are the *.Tests.ps1 beside this file.</summary>
public sealed class ModuleTests : LabTest
{
    private static string Module => Path.Combine(Packages.Checkout, "artifacts/powershell/IOFlow/IOFlow.psd1");

    [Fact]
    public async Task Cmdlets_AgainstRealControllersAndStages_PassThePesterTests()
    {
        Need(Module);
        using ECDsa key = ECDsa.Create(ECCurve.NamedCurves.nistP256);
        using X509Certificate2 certificate = new CertificateRequest(
            "CN=qos",
            key,
            HashAlgorithmName.SHA256
        ).CreateSelfSigned(DateTimeOffset.UtcNow.AddDays(-1), DateTimeOffset.UtcNow.AddDays(1));
        string pem = Lab.Write("qos.pem", certificate.ExportCertificatePem());
        string keyPem = Lab.Write("qos.key", key.ExportPkcs8PrivateKeyPem());
        Child secure = Lab.IOFlow(
            "controller",
            "--state",
            Lab.PathOf("secure"),
            "--port",
            "0",
            "--certificate",
            pem,
            "--key",
            keyPem
        );
        await Lab.ControllerAsync();
        await Lab.SlaveAsync(
            "fs1",
            "server",
            Lab.Folder("disk", disks: 2),
            "X",
            "--scanner",
            $"unix:{Lab.PathOf("no-scanner")}"
        );
        Child client = await Lab.SlaveAsync("hv1", "client", Lab.PathOf("fs1"));
        await Task.WhenAll(Lab.StagesAsync(2), Lab.ReadyAsync(secure));

        Child run = Lab.StartPwsh("tests/PowerShell/run.ps1", Module, Pwsh.Pester, Lab.Root, $"{client.Id}");
        int exitCode = await run.Exited;

        TestContext.Current.TestOutputHelper?.WriteLine(run.Output);
        Assert.True(exitCode == 0, run.Errors + run.Output);
        Assert.NotEmpty(XDocument.Load(Lab.PathOf("pester.xml")).Descendants("testcase"));
        Frozen.Holds("powershell.txt", File.ReadLines(Lab.PathOf("names.txt")), all: true);
    }
}
