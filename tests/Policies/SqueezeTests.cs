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
        Assert.Null(After(1, missed: false, hasRoom: false));
        Assert.Equal(Wanted / 4, After(0.3, missed: true, hasRoom: false));
        Assert.Equal(Wanted / 4, After(10, missed: false, hasRoom: false));
        Assert.InRange(After(1, missed: false, hasRoom: true)!.Value, Wanted / 3, Wanted / 2);
        Assert.Null(After(10, missed: false, hasRoom: true));
    }

    [Fact]
    public void Squeeze_ThatDoesNotHelp_EndsAndIsTriedAgainLater()
    {
        Assert.Equal(2 * Squeeze.LeastBytes, After(3, missed: true, hasRoom: false));
        Assert.Null(After(2, missed: true, hasRoom: false));
        Assert.Null(After(28, missed: true, hasRoom: false));
        Assert.NotNull(After(2, missed: true, hasRoom: false));
    }

    private double? After(double seconds, bool missed, bool hasRoom)
    {
        for (int step = 0; step < seconds * 100; step++)
        {
            _now += TimeSpan.FromMilliseconds(10);
            _squeeze.Follow(missed, _ => hasRoom, Math.Min(Wanted, _squeeze.Bytes ?? Wanted), hosts: 2, _now);
        }

        return _squeeze.Bytes;
    }
}
