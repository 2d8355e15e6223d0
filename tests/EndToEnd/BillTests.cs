using System.Globalization;
using System.Text.Json;
using CsvHelper;
using IOFlow.Lab;

namespace IOFlow.Tests.EndToEnd;

[Trait("Lane", "1")]
public sealed class BillTests : LabTest
{
    [Fact]
    public async Task Bill_AfterAKilledControllerAndAMigration_HasEachRequestOnceAndTheTimeInGears()
    {
        (Child controller, _) = await Lab.TwoHostsAsync(Lab.Folder("disk", disks: 1));
        await Lab.ApplyAsync(
            Deployment.Policy("policies: [{name: p, match: {vms: vm1}, gears: {base: 200 IOPS, count: 3}}]")
        );
        Task ReadAsync(string host, int count) =>
            StartAs(1, "dd", $"if={Lab.PathOf(host)}/disk0.vhdx", "of=/dev/null", "bs=4k", $"count={count}")
                .SucceedAsync();

        await ReadAsync("host1", 1500);
        await Lab.UsageAsync();
        await ReadAsync("host1", 100);
        await controller.StopAsync(Signal.Kill);
        await ReadAsync("host1", 100);
        await Lab.ControllerAsync();
        await Lab.StagesAsync(3);
        await ReadAsync("host2", 100);
        await Lab.UntilAsync(async () => (await Lab.UsageAsync()).Usage.Sum(row => (long)row.Requests) >= 1800);

        string prices = Lab.Write(
            "prices.yaml",
            "version: 1\ncurrency: USD\nper-gb-month: 1000000\nper-iops-month: 1000"
        );
        using JsonDocument bill = JsonDocument.Parse(
            await BillAsync("--from", "2020-01", "--json", "--prices", prices)
        );
        JsonElement[] lines = [.. bill.RootElement.GetProperty("lines").EnumerateArray()];
        Assert.Equal([0, 1800], lines.Select(line => line.GetProperty("requests").GetInt32()));
        Assert.Matches(
            "^200 IOPS( [48]00 IOPS)+$",
            string.Join(' ', lines[0].GetProperty("gears").EnumerateArray().Select(gear => gear.GetProperty("rate")))
        );
        Assert.True(lines[0].GetProperty("performanceCharge").GetDecimal() > 0);
        Assert.Equal(
            lines.Sum(line => line.GetProperty("charge").GetDecimal()),
            bill.RootElement.GetProperty("total").GetDecimal()
        );
        Assert.Contains("it failed", $"{bill.RootElement.GetProperty("gaps")}");
    }

    [Fact]
    public async Task Bill_AsCsv_KeepsNamesAsText()
    {
        string[] names = ["=1+1", "007", "Mar-1", "TRUE", "a;=1", "web1", "Sales 2", "Büro, \"Süd\""];
        await Lab.ControllerAsync();
        await Lab.ApplyAsync(
            $"version: 1\npolicies: [{string.Join(", ", names.Select((name, i) => $"{{name: '{name}', match: {{vms: v{i}}}, min: 1 IOPS}}"))}]"
        );

        using CsvReader csv = new(
            new StringReader(await BillAsync("--from", "2020-01", "--csv")),
            CultureInfo.InvariantCulture
        );

        Assert.Equivalent(
            (string[])["'=1+1", "'007", "'Mar-1", "'TRUE", "a;'=1", .. names[^3..], ""],
            csv.GetRecords<dynamic>().Select(row => (string)row.policy).ToArray(),
            strict: true
        );
    }

    [Theory]
    [InlineData("2027-01-04T08:30Z", "like 2027-01-04T08:00:00Z")]
    [InlineData("01/02/2027", "is not a time like")]
    public async Task Bill_FromABadTime_SaysWhy(string time, string message)
    {
        Child bill = Lab.IOFlow("bill", "--from", time, "--state", Lab.State);

        Assert.Equal(2, await bill.Exited);
        Assert.Contains(message, bill.Errors);
    }

    private Task<string> BillAsync(params string[] options) =>
        Lab.IOFlow(["bill", "--state", Lab.State, .. options]).SucceedAsync();
}
