using IOFlow.Lab;
using IOFlow.Slave;
using Microsoft.Extensions.Time.Testing;

namespace IOFlow.Tests.Slave;

public sealed class NudgesTests
{
    private static readonly TimeSpan Second = TimeSpan.FromSeconds(1);

    private readonly FakeTimeProvider _time = new();
    private readonly Nudges _nudges;

    public NudgesTests() => _nudges = new(_time);

    [Fact]
    public async Task Wait_ForUrgentOnes_OutlastsAnOrdinaryOneAndKeepsIt()
    {
        Task waiting = _nudges.WaitAsync(urgentOnly: true, Second, default);
        _nudges.Raise(urgent: false);
        await Assert.ThrowsAsync<TimeoutException>(() => waiting.WaitAsync(TimeSpan.FromMilliseconds(50)));

        _time.Advance(Second);
        await waiting.WaitAsync(Deployment.Patience);

        Assert.True(_nudges.WaitAsync(urgentOnly: false, Second, default).IsCompleted);
        Assert.True(_nudges.Take());
        Assert.False(_nudges.Take());
    }

    [Theory]
    [InlineData(true)]
    [InlineData(false)]
    public async Task Wait_RaisedMeanwhile_EndsBeforeItsTime(bool urgent)
    {
        Task waiting = _nudges.WaitAsync(urgent, Second, default);
        Assert.False(waiting.IsCompleted);

        _nudges.Raise(urgent);

        await waiting.WaitAsync(Deployment.Patience);
        Assert.True(_nudges.Take());
    }
}
