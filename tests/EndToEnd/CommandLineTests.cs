using System.Text;
using IOFlow.Lab;
using IOFlow.Policies.Language;

namespace IOFlow.Tests.EndToEnd;

public sealed class CommandLineTests : LabTest
{
    protected override bool MountsStages => false;

    [Theory]
    [InlineData("utf-8")]
    [InlineData("utf-16")]
    [InlineData("utf-16BE")]
    public async Task Validate_FileAsWindowsSavesIt_ReadsTheSame(string encoding)
    {
        await File.WriteAllTextAsync(
            Lab.PathOf("p.yaml"),
            Sample.EveryKey.ReplaceLineEndings("\r\n").Replace("max:", "Max:").Replace("IOPS", "iops"),
            Encoding.GetEncoding(encoding)
        );

        string output = await Lab.IOFlow("validate", "p.yaml", "--json").SucceedAsync();

        Assert.Equal(PolicyDocument.ToCanonicalJson(Sample.Valid(Sample.EveryKey)), output.TrimEnd());
    }

    [Fact]
    public async Task Ceiling_RatesWithAndWithoutQuotes_AreAllTaken()
    {
        await Lab.ControllerAsync();
        await Lab.ApplyAsync(Ceiling("5 IOPS"));

        string output = await Lab.IOFlow("ceiling", "limited", "500", "IOPS", "20 MB/s", "--state", Lab.State)
            .SucceedAsync();

        Assert.Contains("max 5 IOPS -> [500 IOPS, 20 MB/s]", output);
    }

    [Fact]
    public async Task Import_CsvAndJsonAsWindowsSavesThem_PrintsAFileThatValidates()
    {
        Guid id = Guid.NewGuid();
        await File.WriteAllTextAsync(
            Lab.PathOf("p.json"),
            $$"""{"PolicyId": "{{id}}", "Name": "Süd", "PolicyType": 1, "MaximumIops": 70}""",
            Encoding.Unicode
        );
        Lab.Write("d.csv", $"VMName;Path;QoSPolicyID\r\ndb;D:\\os.vhdx;{id}\r\n");

        Assert.Empty(await Lab.IOFlow("import", "p.json", "d.csv", "--output", "imported.yaml").SucceedAsync());
        string yaml = await File.ReadAllTextAsync(Lab.PathOf("imported.yaml"));
        string json = await Lab.IOFlow("import", "d.csv", "p.json", "--json").SucceedAsync();

        Assert.Equal(PolicyDocument.ToJson(Sample.Valid(yaml)), json.TrimEnd());
        Assert.Equal("Süd", Assert.Single(Sample.Valid(yaml).Policies, policy => policy.Match.Count == 1).Name);
        await AssertFailsAsync(
            1,
            "bad.csv:2: error: ",
            "import",
            Lab.Write("bad.csv", "VMName,Path,MaximumIOPS\na,b,c")
        );
    }

    [Fact]
    public async Task Validate_AnsiOrHugeFile_IsRefusedWithTheCause()
    {
        await File.WriteAllTextAsync(Lab.PathOf("ansi.yaml"), Sample.EveryKey, Encoding.Latin1);
        using (FileStream huge = File.Create(Lab.PathOf("huge.yaml")))
        {
            huge.SetLength(1L << 36);
        }

        await AssertFailsAsync(1, "ansi.yaml:15:12: error: this is not UTF-8", "validate", "ansi.yaml");
        await AssertFailsAsync(1, "size limit of 64 MB", "validate", "huge.yaml");
    }

    [Theory]
    [InlineData(2, "Required argument missing", "validate")]
    [InlineData(2, "Unrecognized", "flows", "--jsno")]
    [InlineData(2, "NAME=BACKING:MOUNT", "up", "--share", "X", "--state", "s")]
    [InlineData(2, "like 500ms", "apply", "p.yaml", "--timeout", "soon")]
    [InlineData(2, "is empty", "controller", "--state", "")]
    [InlineData(2, "Cannot parse", "calibrate", "X", "--seconds", "soon")]
    [InlineData(2, "without a comma", "calibrate", "X", "--seconds", "1,5")]
    [InlineData(1, "there is no file p.yaml", "validate", "p.yaml")]
    [InlineData(1, "no controller is running", "status", "--state", "s")]
    public Task Command_UsedWrongly_SaysWhyOnStderr(int exitCode, string message, params string[] arguments) =>
        AssertFailsAsync(exitCode, message, arguments);

    [Fact]
    public async Task Apply_WrongFileOrDryRunOrItsOwnExport_LeavesTheRunningPolicyAsItWas()
    {
        await Lab.ControllerAsync();
        await Lab.IOFlow(
                "apply",
                Lab.Write("p.yaml", Sample.EveryKey),
                "--controller",
                $"{Lab.Controller}",
                "--state",
                Lab.State
            )
            .SucceedAsync();
        string exported = await Lab.IOFlow("export", "--state", Lab.State).SucceedAsync();

        await AssertFailsAsync(
            1,
            "wrong.yaml:2:1: error: unknown key 'polices'",
            "apply",
            Lab.Write("wrong.yaml", "version: 1\npolices: []"),
            "--state",
            Lab.State
        );
        Assert.Contains(
            "- policy sql-log",
            await Lab.IOFlow("apply", Lab.Write("none.yaml", "version: 1"), "--dry-run", "--state", Lab.State)
                .SucceedAsync()
        );
        Assert.Equal(
            "No changes.\n",
            await Lab.IOFlow("apply", Lab.Write("same.yaml", exported), "--state", Lab.State).SucceedAsync()
        );

        Assert.Equal(exported, await Lab.IOFlow("export", "--state", Lab.State).SucceedAsync());
    }

    [Fact]
    public async Task Controller_Started_HasAPrivateFolderOfItsOwnAndListensOnLoopbackOnly()
    {
        Child controller = await Lab.ControllerAsync();

        Assert.Equal(
            UnixFileMode.UserRead | UnixFileMode.UserWrite | UnixFileMode.UserExecute,
            File.GetUnixFileMode(Lab.State)
        );
        string listening = await Lab.RunAsync("ss", "--no-header", "--listening", "--tcp", "--numeric", "--processes");
        Assert.Contains(
            $"127.0.0.1:{Lab.Controller.Port} ",
            Assert.Single(listening.Split('\n'), line => line.Contains($"pid={controller.Id},"))
        );
        await AssertFailsAsync(1, "another controller", "controller", "--state", Lab.State, "--port", "0");
        await AssertFailsAsync(
            1,
            "address already in use",
            "controller",
            "--state",
            "other",
            "--port",
            $"{Lab.Controller.Port}"
        );

        await controller.StopAsync(Signal.Kill);
        await AssertFailsAsync(1, "no answer from the controller", "flows", "--state", Lab.State);
    }

    private async Task AssertFailsAsync(int exitCode, string message, params string[] arguments)
    {
        Child command = Lab.IOFlow(arguments);
        Assert.Equal((exitCode, ""), (await command.Exited, command.Output));
        Assert.Contains(message, command.Errors);
    }
}
