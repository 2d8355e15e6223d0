using IOFlow.Protocol.Control;
using IOFlow.Slave;
using Microsoft.Extensions.Time.Testing;

namespace IOFlow.Tests.Slave;

public sealed class NameTests
{
    private readonly FakeTimeProvider _time = new();

    [Fact]
    public async Task News_SlowLookup_SendsTheSidInTimeAndTheNameLaterAndOnce()
    {
        TaskCompletionSource<string> lookup = new();
        NameFeed feed = new(_ => lookup.Task, _time);
        FlowCounters[] flows = [new() { Vm = "S-1-5-18" }, new() { Vm = "" }];

        Task<Dictionary<string, string>> first = feed.NewsAsync(flows, default);
        Assert.False(first.IsCompleted);
        _time.Advance(TimeSpan.FromMilliseconds(300));
        Assert.Equal(["S-1-5-18"], (await first).Values);
        Assert.Empty(await feed.NewsAsync(flows, default));

        lookup.SetResult("SYSTEM");
        Assert.Equal(["SYSTEM"], (await feed.NewsAsync([], default)).Values);
        Assert.Empty(await feed.NewsAsync(flows, default));
    }

    [Fact]
    public async Task Name_DomainComesAndGoes_IsRetriedCachedAndKept()
    {
        Queue<string?> answers = new([null, "backup"]);
        AccountNames names = new(_ => answers.Dequeue(), _time);

        Assert.Equal(("S", "S"), (await names.NameAsync("S"), await names.NameAsync("S")));
        _time.Advance(TimeSpan.FromMinutes(1));
        Assert.Equal("backup", await names.NameAsync("S"));

        // With no answer left, the lookup throws.
        _time.Advance(TimeSpan.FromHours(1));
        Assert.Equal("backup", await names.NameAsync("S"));
    }
}
