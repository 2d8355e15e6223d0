using System.Globalization;
using IOFlow.Lab;
using IOFlow.Protocol.Admin;
using IOFlow.Tests.EndToEnd;
using IOFlow.Tests.PowerShell;

namespace IOFlow.Tests.Evaluation;

/// <summary>tools/eval in PowerShell 7 on Linux, with fio through FUSE stages.</summary>
[Trait("Lane", "2")]
public sealed class EvaluationTests : LabTest
{
    [Fact]
    public Task Scripts_OnRealDiskSpdOutputAndBadWorkloads_PassThePesterTests() =>
        Lab.StartPwsh("tests/Evaluation/run.ps1", Pwsh.Pester).SucceedAsync();

    [Fact]
    public async Task Evaluation_OfTwoHosts_ReportsEachExperimentAndLeavesTheDeploymentAsItWas()
    {
        string disk = await SteadyDiskAsync(disks: 1, megabytes: 1);
        byte[] theirs = File.ReadAllBytes($"{disk}/disk0.vhdx");
        await Lab.TwoHostsAsync(disk);
        await Lab.ApplyAsync(Ceiling("100 IOPS"));
        string policy = (await Lab.Admin.ExportAsync(new ExportRequest())).Document;
        string workload = Lab.Write(
            "workload.psd1",
            $$"""
            @{ Seconds = 0.3; WarmUp = 0; FileSize = 4MB; Sizes = 4KB; Runs = 1; Steps = 40, 10; Tenants =
                @{ Name = 'Flood'; Depth = 8; Writes = 25; Workers = @{ Folder = '{{Lab.PathOf("host1")}}' } },
                @{ Name = 'Mail'; Depth = 2; Workers = @{ Folder = '{{Lab.PathOf("host2")}}' } } }
            """
        );

        await Lab.StartPwsh(
                "tools/eval/Invoke-IOFlowEvaluation.ps1",
                ["-Workload", workload, "-Output", Lab.PathOf("out"), "-State", Lab.State]
            )
            .SucceedAsync();

        Assert.All(["guarantees", "priority", "overhead", "convergence", "placement"], name =>
            Assert.Contains("<polyline", File.ReadAllText(Lab.PathOf($"out/{name}.html")), StringComparison.Ordinal)
        );
        Assert.Equal(["Off", "Off", "On", "On", "Flood idle"], Column("guarantees", "Phase"));
        Assert.Equal(["Alone", "Off", "On"], Column("priority", "Case"));
        Assert.Equal(["Off", "On"], Column("overhead", "Case"));
        Assert.Equal(["client", "server"], Column("placement-ceiling", "Enforce"));
        Assert.InRange(double.Parse(Column("convergence", "ErrorPercent")[0], CultureInfo.InvariantCulture), -50, 50);
        Assert.Equal(policy, (await Lab.Admin.ExportAsync(new ExportRequest())).Document);
        Assert.Equal(theirs, File.ReadAllBytes(Assert.Single(Directory.GetFiles(disk))));
    }

    private string[] Column(string table, string name)
    {
        string[][] rows =
        [
            .. File.ReadLines(Lab.PathOf($"out/{table}.csv")).Select(line => line.Trim('"').Split("\",\"")),
        ];
        return [.. rows.Skip(1).Select(row => row[Array.IndexOf(rows[0], name)])];
    }
}
