using IOFlow.Policies.Latency;

namespace IOFlow.Tests.Policies;

/// <summary>Two hosts whose flows with no target would have 8 MB in flight.</summary>
public sealed class SqueezeTests
{
    private const double Wanted = 8 << 20;

    private readonly Squeeze _squeeze = new();
    private TimeSpan _now = TimeSpan.FromSeconds(100);

    [Fact]
    public void Squeeze_ThatHelps_StaysWhileThereIsNoRoomAndThenEnds()
    {
        Assert.Null(After(1, missed: false, strain: 0.2));
        Assert.Equal(Wanted / 4, After(0.3, missed: true, strain: 0.9));
        Assert.Equal(Wanted / 4, After(10, missed: false, strain: 0.9));
        Assert.InRange(After(1, missed: false, strain: 0.5)!.Value, Wanted / 3, Wanted / 2);
        Assert.Null(After(10, missed: false, strain: 0.5));
    }

    [Theory]
    [InlineData(0.7, 10)]
    [InlineData(0.2, 40)]
    public void Squeeze_ForAFlowThatIsSlowWithNoCongestion_Ends(double strainBefore, double seconds)
    {
        After(1, missed: false, strainBefore);
        Assert.NotNull(After(1, missed: true, strain: 3));
        Assert.Null(After(seconds, missed: false, strain: 0.72));
    }

    [Fact]
    public void Squeeze_ThatDoesNotHelp_EndsAndIsTriedAgainLater()
    {
        Assert.Equal(2 * Squeeze.LeastBytes, After(3, missed: true, strain: 0.9));
        Assert.Null(After(2, missed: true, strain: 0.9));
        Assert.Null(After(28, missed: true, strain: 0.9));
        Assert.NotNull(After(2, missed: true, strain: 0.9));
    }

    private double? After(double seconds, bool missed, double strain)
    {
        for (int step = 0; step < seconds * 100; step++)
        {
            _now += TimeSpan.FromMilliseconds(10);
            _squeeze.Follow(missed, strain, Math.Min(Wanted, _squeeze.Bytes ?? Wanted), hosts: 2, _now);
        }

        return _squeeze.Bytes;
    }
}
