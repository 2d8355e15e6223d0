using System.Text.Json.Nodes;
using IOFlow.Lab;
using IOFlow.Protocol;
using IOFlow.Tests.EndToEnd;

namespace IOFlow.Tests.Installer;

/// <summary>The .deb in a scratch root. There is no systemd here, so the test runs a unit's command itself.</summary>
public sealed class DebTests : LabTest
{
    [Fact]
    public async Task Deb_UnpackedOutsideTheCheckout_RunsItsUnitsCommandAndHoldsACeiling()
    {
        Need(Packages.Msi);
        string deb = Assert.Single(Directory.GetFiles(Packages.Folder, "*.deb"));
        string root = Lab.PathOf("root");
        await Lab.RunAsync("dpkg-deb", "--raw-extract", deb, root);

        string control = File.ReadAllText($"{root}/DEBIAN/control");
        Assert.Contains($"Version: {Product.Version}\n", control);
        Assert.Matches("Depends: .*libc6.*libfuse3", control);
        Assert.Equal(
            Directory.GetFiles($"{root}/etc/ioflow").Order(),
            File.ReadLines($"{root}/DEBIAN/conffiles").Select(file => root + file)
        );
        Assert.All(Directory.GetFiles($"{root}/etc/ioflow"), file =>
            Assert.Equal(UnixFileMode.UserRead | UnixFileMode.UserWrite, File.GetUnixFileMode(file))
        );
        Assert.Equal(
            Packages.Listing(Packages.Module),
            Packages.Listing($"{root}/usr/share/powershell/Modules/IOFlow")
        );
        string ioflow = $"{root}/usr/bin/ioflow";
        Assert.True((bool)JsonNode.Parse(await Lab.RunAsync(ioflow, "preflight", "--json"))!["ready"]!);

        async Task<Child> StartAsync(string unit, params string[] options)
        {
            string[] lines = File.ReadAllLines($"{root}/lib/systemd/system/{unit}.service");
            string Setting(string name) =>
                lines.Single(line => line.StartsWith($"{name}=", StringComparison.Ordinal))[(name.Length + 1)..];
            Assert.Contains("#OPTIONS=", File.ReadAllText(root + Setting("EnvironmentFile")));
            string[] command =
            [
                .. Setting("ExecStart")
                    .Split(' ')
                    .SelectMany(word => word == "$OPTIONS" ? options : [word[0] == '/' ? root + word : word]),
            ];
            Child service = Lab.Start("env", ["--ignore-environment", "PATH=/usr/sbin:/usr/bin", .. command]);
            await Lab.ReadyAsync(service);
            Assert.DoesNotContain(Packages.Checkout, File.ReadAllText($"/proc/{service.Id}/maps"));
            return service;
        }

        string disk = Lab.Folder("disk", disks: 1);
        string state = $"{root}/var/lib/ioflow";
        Child up = await StartAsync("ioflow", "--share", $"X={disk}:{Up}", "--port", "0");
        await Lab.RunAsync(ioflow, "apply", Lab.Write("policy.yaml", Ceiling("300 IOPS")), "--state", state);
        Assert.InRange(await IopsAsync(Up), 1, 400);
        Assert.Equal(0, await up.StopAsync());
        Assert.Empty(Lab.Mounts());

        await StartAsync("ioflow-controller", "--port", "0");
        await StartAsync(
            "ioflow-slave",
            "--role",
            "server",
            "--share",
            $"X={disk}:{Up}",
            "--host",
            "fs1",
            "--controller",
            $"{ControllerAccess.In(state).Addresses[0]}",
            "--join",
            ControllerAccess.TokenIn(state)
        );
        await Lab.UntilAsync(async () =>
            (await Lab.RunAsync(ioflow, "status", "--state", state)).Contains("fs1", StringComparison.Ordinal)
        );
    }
}
