using IOFlow.Protocol;
using IOFlow.Slave.Calibrating;
using IOFlow.Tests.Installer;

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
                  <System><PowerScheme Name="<unknown>" Guid=""/></System>
                  <Profile><TimeSpans><TimeSpan><Duration>9</Duration></TimeSpan></TimeSpans></Profile>
                  <TimeSpan>
                    <TestTimeSeconds>2.00</TestTimeSeconds>
                    <Latency><AverageTotalMilliseconds>0.750</AverageTotalMilliseconds></Latency>
                    <Thread><Target><Path>D:\R&D\t.dat</Path><IOCount>1000</IOCount></Target></Thread>
                    <Thread><Target><IOCount>2000</IOCount></Target></Thread>
                  </TimeSpan>
                </Results>
                """
            )
        );

    // The figures are those in the file's own text.
    [Fact]
    public void Read_ARealResult_GivesItsRateAndLatency()
    {
        string text = File.ReadAllText(Path.Combine(Packages.Checkout, "tests/Evaluation/diskspd-2.2-result.xml"));
        double Last(string name) =>
            double.Parse(text.Split($"<{name}>")[^1].Split('<')[0], System.Globalization.CultureInfo.InvariantCulture);

        Assert.Equal(
            (Last("IOCount") / Last("TestTimeSeconds"), Last("AverageTotalMilliseconds")),
            new DiskSpd().Read(text)
        );
    }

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
