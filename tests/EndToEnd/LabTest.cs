using System.Globalization;
using IOFlow.Lab;
using IOFlow.Protocol.Admin;

namespace IOFlow.Tests.EndToEnd;

/// <summary>Real processes and real IO. Margins are wide; the tight figures are the benchmarks'.</summary>
public abstract class LabTest : IAsyncLifetime
{
    private Deployment? _lab;

    protected Deployment Lab => _lab!;

    protected string Up => Lab.PathOf("up");

    protected virtual bool MountsStages => true;

    public ValueTask InitializeAsync()
    {
        string? obstacle = MountsStages || !OperatingSystem.IsLinux() ? Deployment.Obstacle : null;
        Assert.SkipWhen(obstacle is not null, obstacle ?? "");
        Need(Path.Combine(Deployment.Programs, "ioflow"));
        Need("/usr/bin/fio");
        _lab = new Deployment(TestContext.Current.CancellationToken);
        return ValueTask.CompletedTask;
    }

    public async ValueTask DisposeAsync()
    {
        GC.SuppressFinalize(this);
        await using (_lab)
        {
            await (_lab is null ? Task.CompletedTask : StopAsync());
        }
    }

    /// <summary>For what must end before the lab does.</summary>
    protected virtual Task StopAsync() => Task.CompletedTask;

    /// <summary>A missing program is a skip on a developer's machine, and a failure in CI.</summary>
    protected static void Need(string program)
    {
        string message = $"{program} is missing; ./build.sh test provides it";
        Assert.SkipWhen(!File.Exists(program) && Environment.GetEnvironmentVariable("CI") is null, message);
        Assert.True(File.Exists(program), message);
    }

    protected static string Ceiling(string max, string vms = "vm1") =>
        Deployment.Policy($"policies: [{{name: limited, match: {{vms: [{vms}]}}, max: {max}}}]");

    protected static void AssertNear(double expected, double actual) =>
        Assert.InRange(actual, expected * 0.8, expected * 1.15);

    /// <summary>For a test that judges rates. Before Linux 6.6 a RAM disk has no direct IO.</summary>
    protected async Task<string> SteadyDiskAsync(int disks = 4, int megabytes = 16) =>
        Environment.OSVersion.Version >= new Version(6, 6)
            ? await Lab.RamDiskAsync("disk", disks, megabytes)
            : Lab.Folder("disk", disks, megabytes);

    /// <summary>Runs a program as one of the VMs vm1 to vm9.</summary>
    protected Child StartAs(int vm, params string[] command) =>
        Lab.Start("setpriv", [$"--reuid={2000 + vm}", $"--regid={2000 + vm}", "--clear-groups", .. command]);

    /// <summary>Serves the stage at "up" with Samba, and runs smbclient's commands in turn.</summary>
    protected async Task<(double Seconds, string Status)[]> SmbAsync(params (string User, string Command)[] steps)
    {
        Need("/usr/sbin/smbd");
        string output = await Lab.RunAsync(
            "unshare",
            [
                "--net",
                "--mount",
                "--pid",
                "--fork",
                "--mount-proc",
                "--kill-child",
                "bash",
                Path.Combine(AppContext.BaseDirectory, "EndToEnd/samba.sh"),
                Lab.Root,
                .. steps.SelectMany(step => (string[])[step.User, step.Command]),
            ]
        );
        return
        [
            .. output
                .Split('\n', StringSplitOptions.RemoveEmptyEntries)
                .Select(line => line.Split(' '))
                .Select(words => (double.Parse(words[0], CultureInfo.InvariantCulture), words[1])),
        ];
    }

    protected Task<Clamd> ClamdAsync(string name = "Test", string marker = Clamd.Marker, params string[] settings)
    {
        Need(Clamd.Program);
        return new Clamd(Lab, name, marker, settings).StartAsync();
    }

    protected async Task<Alert> AlertAsync(Func<Alert, bool> condition)
    {
        Alert? found = null;
        await Lab.UntilAsync(async () =>
            (found = (await Lab.Admin.ListAlertsAsync(new ListAlertsRequest())).Alerts.FirstOrDefault(condition))
                is not null
        );
        return found!;
    }

    protected async Task<double> IopsAsync(string folder, int vm = 1) =>
        (await Lab.FioAsync(2, 0.5, new FioJob(vm, folder, 8)))[0].Iops;

    protected async Task<Flow> FlowAsync(string vm, Func<Flow, bool> condition)
    {
        Flow[] flows = [];
        try
        {
            await Lab.UntilAsync(async () =>
                (flows = [.. (await Lab.FlowsAsync()).Where(flow => flow.Vm == vm)]).Any(condition)
            );
        }
        catch (TimeoutException)
        {
            Assert.Fail($"no flow of {vm} fits; the last were: {string.Join<Flow>(", ", flows)}");
        }

        return flows.First(condition);
    }
}
