using System.Text.RegularExpressions;
using System.Xml.Linq;

namespace IOFlow.Slave.Calibrating;

public sealed partial class DiskSpd() : LoadTool("diskspd")
{
    public override IEnumerable<string> Arguments(Load load, FileInfo file, TimeSpan duration) =>
        [
            $"-b{load.Size}",
            load.Sequential ? "-s" : "-r",
            .. load.Write ? ["-w100", "-Z1M"] : new[] { "-w0" },
            "-t1",
            $"-o{load.Depth}",
            "-W1",
            $"-d{(long)Math.Ceiling(duration.TotalSeconds)}",
            "-Sh",
            "-L",
            "-Rxml",
            file.FullName,
        ];

    protected override (double Iops, double LatencyMs) Parse(string output)
    {
        // DiskSpd escapes no text, so the parts that have names and paths are left out.
        XElement results = XElement.Parse(Unescaped().Replace(output, ""));
        XElement Part(XElement? parent, string name) =>
            parent?.Element(name)
            ?? throw new FormatException(results.Descendants("Error").FirstOrDefault()?.Value ?? $"it has no {name}");
        XElement run = Part(results, "TimeSpan");
        double seconds = (double)Part(run, "TestTimeSeconds");
        return (
            run.Elements("Thread").Elements("Target").Sum(target => (double)Part(target, "IOCount")) / seconds,
            (double)Part(run.Element("Latency"), "AverageTotalMilliseconds")
        );
    }

    [GeneratedRegex("<(System|Profile|Path)>.*?</\\1>", RegexOptions.Singleline)]
    private static partial Regex Unescaped();
}
