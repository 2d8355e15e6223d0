using IOFlow.Protocol;
using IOFlow.Slave.Scanning;

namespace IOFlow.Tests.Slave;

public sealed class ScannerTests
{
    [Theory]
    [InlineData("tcp://av1", "scanner Unspecified/av1:3310")]
    [InlineData("Deep=TCP://[::1]:99/", "deep Unspecified/::1:99")]
    [InlineData("unix:/run/a=b.ctl", "scanner /run/a=b.ctl")]
    public void Parse_AnAddress_GivesItsNameAndEndPoint(string text, string expected)
    {
        Assert.SkipWhen(OperatingSystem.IsWindows(), "the paths are Linux's");
        Scanner scanner = Scanner.Parse(text);

        Assert.Equal(expected, $"{scanner.Name} {scanner.Clamd}");
    }

    [Theory]
    [InlineData("/run/clamav/clamd.ctl", "like unix:")]
    [InlineData("av1:3310", "like unix:")]
    [InlineData("tcp://av1:70000", "like unix:")]
    [InlineData("my scanner=tcp://av1", "name 'my scanner'")]
    public void Parse_AMistake_SaysWhatIsExpected(string text, string message) =>
        Assert.Contains(message, Assert.Throws<IOFlowException>(() => Scanner.Parse(text)).Message);

    [Fact]
    public void Options_ThatCannotWork_AreRefused()
    {
        Scanner one = Scanner.Parse("tcp://av1");
        string Refusal(ScanOptions options) =>
            Assert.Throws<IOFlowException>(() => options.CheckAndFindAccounts(_ => null)).Message;

        Assert.Contains("two scanners", Refusal(new([one, one])));
        Assert.Contains("1 to 256", Refusal(new([one], 0)));
        Assert.Contains("'nobody-here' does not exist", Refusal(new([one], Accounts: ["nobody-here"])));
    }

    [Fact]
    public void ClamdReply_ThatIsNeitherCleanNorASignature_IsNoVerdict()
    {
        Assert.Null(ClamdEngine.SignatureIn("7: stream: OK"));
        Assert.Equal("Odd: OK", ClamdEngine.SignatureIn("7: stream: Odd: OK FOUND"));
        Assert.Throws<UnscannableException>(() =>
            ClamdEngine.SignatureIn("7: stream: Heuristics.Limits.Exceeded.MaxFileSize FOUND")
        );
        Assert.Throws<IOException>(() => ClamdEngine.SignatureIn("7: stream: Can't allocate memory ERROR"));
        Assert.Throws<IOException>(() => ClamdEngine.SignatureIn("HTTP/1.1 200 OK"));
    }

    [Theory]
    [InlineData(0, null)]
    [InlineData(1, null)]
    [InlineData(0x4000, "AMSI.BlockedByAdministrator")]
    [InlineData(0x4FFF, "AMSI.BlockedByAdministrator")]
    [InlineData(0x7FFF, null)]
    [InlineData(0x8000, "AMSI.Detected")]
    public void AmsiResult_IsADetectionInTheDocumentedRanges(int result, string? signature) =>
        Assert.Equal(signature, AmsiEngine.SignatureOf(result));
}
