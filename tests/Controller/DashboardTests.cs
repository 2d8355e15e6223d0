using System.Collections.Concurrent;
using IOFlow.Controller.Store;
using IOFlow.Lab;
using Microsoft.Extensions.DependencyInjection;
using Microsoft.Playwright;
using static Microsoft.Playwright.Assertions;

namespace IOFlow.Tests.Controller;

/// <summary>In Chromium. With IOFLOW_SCREENSHOTS, a picture of each page is left in that folder.</summary>
public sealed class DashboardTests : BusyFleetTest
{
    [Fact]
    public async Task Dashboard_With10000Flows_AnswersEachQuestionAsTextAndAsksNoOtherServer()
    {
        string? chromium = Environment
            .GetEnvironmentVariable("PATH")!
            .Split(Path.PathSeparator)
            .Select(folder => Path.Combine(folder, "chromium"))
            .FirstOrDefault(File.Exists);
        Assert.SkipWhen(
            chromium is null && Environment.GetEnvironmentVariable("CI") is null,
            "chromium is not on the PATH"
        );
        Assert.NotNull(chromium);

        // The IO is last night's: it is counted at 02:00, and the page is opened at 09:00.
        DateTimeOffset morning = new(2027, 1, 4, 9, 0, 0, TimeSpan.Zero);
        Clock.Step = morning.AddHours(-7) - DateTimeOffset.UtcNow;
        await StartFleetAsync(vms: 10_000);
        Admin.SetTopology(
            new()
            {
                Document =
                    "version: 1\nlinks: [{from: hv1, to: rack, bandwidth: 10 Gbps}, {from: rack, to: fs1, bandwidth: 25 Gbps}]",
            }
        );
        Service
            .Services.GetRequiredService<ControllerStore>()
            .AddAlerts([
                new()
                {
                    Time = "2027-01-04T02:00:00Z",
                    EventId = 50,
                    Kind = "Detection",
                    Vm = Loudest,
                    Message = "<script>x</script>",
                },
            ]);

        using IPlaywright playwright = await Playwright.CreateAsync();
        await using IBrowser browser = await playwright.Chromium.LaunchAsync(new() { ExecutablePath = chromium });
        IPage page = await browser.NewPageAsync(
            new()
            {
                Locale = "en-US",
                TimezoneId = "UTC",
                ViewportSize = new() { Width = 1400, Height = 900 },
            }
        );
        SetDefaultExpectTimeout((float)Deployment.Patience.TotalMilliseconds);
        ConcurrentQueue<string> faults = [];
        string address = $"{Service.Access!.Addresses[0]}";
        page.PageError += (_, error) => faults.Enqueue(error);
        page.Console += (_, message) =>
            Array.ForEach(
                message.Text.Contains("Content Security") ? [message.Text] : Array.Empty<string>(),
                faults.Enqueue
            );
        page.Request += (_, request) =>
            Array.ForEach(
                request.Url.StartsWith(address, StringComparison.Ordinal) ? [] : new[] { request.Url },
                faults.Enqueue
            );
        await page.Clock.SetSystemTimeAsync(morning.UtcDateTime);
        await page.GotoAsync(address);
        Task Row(string id, int row, params string[] cells) =>
            Expect(page.Locator($"#{id} tbody tr").Nth(row).Locator("td")).ToContainTextAsync(cells);

        await SignInAsync(page, "wrong");
        await Expect(page.Locator("#notice")).ToContainTextAsync("does not know this token");
        await SignInAsync(page, TokenOf("reader", "ann"));
        await Expect(page.Locator("#totals")).ToContainTextAsync("10,000 flows, 101,990 IOPS");
        await Row("ranking", 0, Loudest, "leaf", "2%", "2,000", "15.6", "4 + 2 + 4");
        await Row("ranking", 1, "(no policy)");
        await Row("pools", 0, "tenant", "1,000 IOPS", "3,000 IOPS");
        await Row("pools", 1, "\u2514 leaf", "2,000");
        await Expect(page.Locator("figure", new() { HasText = "tenant" }).Locator(".u-value"))
            .ToContainTextAsync(["2,000", "1,000", "3,000"]);
        await Expect(page.Locator("#shares")).ToContainTextAsync("51% of 200,000 IOPS in use");
        await TurnAsync(page, null);
        await page.SelectOptionAsync("#period", "night");
        await Row("ranking", 0, Loudest, "leaf", "8,000");

        await TurnAsync(page, "Flows");
        await Expect(page.Locator("#flow-list tbody tr")).ToHaveCountAsync(200);
        await page.FillAsync("#filter", "<B>9876.");
        await Row("flow-list", 0, "9876", "<b>9876.vhdx");
        await page.FillAsync("#filter", "");
        await TurnAsync(page, "Topology");
        await Expect(page.Locator("#graph g")).ToContainTextAsync(["10000 VMs", "rack", "fs1", "0.5% reserved"]);
        await TurnAsync(page, "Hosts");
        await Row("host-list", 1, "hv1", "Ok");
        await TurnAsync(page, "Alerts");
        await Row("past-alerts", 0, "50", Loudest, "<script>x</script>");

        await StopAsync();
        await Expect(page.Locator("body.stale #notice")).ToContainTextAsync("These figures are from");
        await TurnAsync(page, null);
        Assert.Equal(
            ("IOFlow", 0),
            (await page.TitleAsync(), await page.Locator("main img, main b, main script").CountAsync())
        );
        Assert.Empty(faults);
    }

    private static async Task SignInAsync(IPage page, string token)
    {
        await page.FillAsync("#token", token);
        await page.PressAsync("#token", "Enter");
    }

    private static async Task TurnAsync(IPage page, string? next)
    {
        if (Environment.GetEnvironmentVariable("IOFLOW_SCREENSHOTS") is { } folder)
        {
            await page.ScreenshotAsync(
                new() { Path = Path.Combine(folder, $"{Directory.GetFiles(folder).Length}.png") }
            );
        }

        await (next is null ? Task.CompletedTask : page.GetByRole(AriaRole.Link, new() { Name = next }).ClickAsync());
    }
}
