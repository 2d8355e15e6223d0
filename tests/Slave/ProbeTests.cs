using IOFlow.Protocol.Control;
using IOFlow.Slave.Latency;

namespace IOFlow.Tests.Slave;

public sealed class ProbeTests
{
    private const long Ms = 1_000_000;

    private readonly PathWatch _watch = new(
        new ProbedServer
        {
            Host = "fs",
            Devices =
            {
                new ProbedDevice { Stage = "X", Device = 3 },
            },
        }
    );
    private long _nowNs = 5000 * Ms;

    [Theory]
    [InlineData(0, 0, 30, 1)]
    [InlineData(86_400_000, 0, 30, 1)]
    [InlineData(-4000, 80, 30, 1)]
    [InlineData(-4000, -80, 30, 1)]
    [InlineData(7, 80, 1, 30)]
    [InlineData(7, -80, 1, 30)]
    public void TenMinutesOfCongestion_BetweenClocksThatDifferAndDrift_IsPutOnItsOwnDirection(
        long offsetMs,
        int driftPpm,
        int requestMs,
        int returnMs
    )
    {
        long ServerClock(long ns) => ns + (offsetMs * Ms) + (ns / 1_000_000 * driftPpm);
        RoundTrip(ServerClock, 1, 1);
        for (int probe = 0; probe < 20_000; probe++)
        {
            _watch.Collect();
            RoundTrip(ServerClock, requestMs, returnMs);
        }

        PathTiming timing = _watch.Collect()!;

        Assert.Equal(requestMs, timing.RequestNs / 1e6, 0.1);
        Assert.Equal(returnMs, timing.ReturnNs / 1e6, 0.1);
        Assert.True(timing.Storage is [{ Device.Device: 3, WaitNs: 11, BelowNs: 12 }]);
    }

    [Fact]
    public void Answer_ThatNoProbeOfOursCouldHaveGot_IsIgnored()
    {
        Probe sound = _watch.Next(_nowNs).Answered(0, 0, new Report());

        _watch.Take(sound with { Device = 4 }, _nowNs + Ms);
        _watch.Take(sound with { SentNs = _nowNs + (2 * Ms) }, _nowNs + Ms);
        _watch.Take(sound with { AnsweredNs = 2 * Ms }, _nowNs + Ms);
        _watch.Take(sound with { ArrivedNs = 1 }, _nowNs + Ms);
        Assert.Null(_watch.Collect());

        _watch.Take(sound, _nowNs + Ms);
        Assert.NotNull(_watch.Collect());
    }

    [Fact]
    public void Datagram_HasTheDocumentedLayout()
    {
        Probe probe = new(Probe.Question, 2, 3, 4, 5, 6, 7, 8);
        byte[] bytes = probe.ToBytes();

        Assert.Equal("IOP1"u8.ToArray(), bytes[..4]);
        Assert.Equal([2, 3, 4, 5, 6, 7, 8], ((int[])[4, 8, 16, 24, 32, 40, 48]).Select(offset => (int)bytes[offset]));
        Assert.Equal(probe, Probe.Parse([.. bytes, 9], Probe.Question));
        Assert.Null(Probe.Parse(bytes.AsSpan(0, 55), Probe.Question));
        Assert.Null(Probe.Parse(bytes, Probe.Answer));
    }

    // The server takes 2 ms to answer.
    private void RoundTrip(Func<long, long> serverClock, int requestMs, int returnMs)
    {
        Probe probe = _watch.Next(_nowNs);
        long arrived = _nowNs + (requestMs * Ms);
        _nowNs = arrived + ((2 + returnMs) * Ms);
        Report device = new() { RecentWaitNs = 11, RecentBelowNs = 12 };
        _watch.Take(probe.Answered(serverClock(arrived), serverClock(arrived + (2 * Ms)), device), _nowNs);
    }
}
