using IOFlow.Protocol;
using IOFlow.Slave.Calibrating;

namespace IOFlow.Tests.Slave;

public sealed class DiskSpdTests
{
    [Fact]
    public void Read_AResult_SumsTheThreadsAndIgnoresTheProfile() =>
        Assert.Equal(
            (1500, 0.75),
            new DiskSpd().Read(
                """
                <Results>
                  <Profile><TimeSpans><TimeSpan><Duration>9</Duration></TimeSpan></TimeSpans></Profile>
                  <TimeSpan>
                    <TestTimeSeconds>2.00</TestTimeSeconds>
                    <Latency><AverageTotalMilliseconds>0.750</AverageTotalMilliseconds></Latency>
                    <Thread><Target><IOCount>1000</IOCount></Target></Thread>
                    <Thread><Target><IOCount>2000</IOCount></Target></Thread>
                  </TimeSpan>
                </Results>
                """
            )
        );

    [Theory]
    [InlineData("<Results><TimeSpan><Error>interrupted</Error></TimeSpan></Results>", "interrupted")]
    [InlineData("<Results><TimeSpan>", "cannot be read")]
    public void Read_AFailedRun_SaysWhy(string output, string reason) =>
        Assert.Contains(
            reason,
            Assert.Throws<IOFlowException>(() => new DiskSpd().Read(output)).Message,
            StringComparison.Ordinal
        );
}
