using System.Globalization;
using System.Net;

namespace IOFlow.Simulator.Results;

/// <summary>One page with no scripts and nothing to fetch. Every name in it goes through <see cref="Encode"/>.</summary>
public static class HtmlReport
{
    private const int MostPoints = 500;
    private const double Left = 70;
    private const double Top = 24;
    private const double Width = 860;
    private const double Height = 220;

    // Okabe and Ito's, which people with colour blindness can tell apart.
    private static readonly string[] Colours =
    [
        "#0072b2",
        "#e69f00",
        "#009e73",
        "#d55e00",
        "#cc79a7",
        "#56b4e9",
        "#000",
    ];

    public static string Of(Result result)
    {
        string Groups(string title, Func<GroupSeries, IEnumerable<double?>> values) =>
            Chart(result, title, result.Series.Groups.Select(group => (group.Name, values(group))));

        return $$"""
            <!doctype html>
            <html lang="en">
            <meta charset="utf-8">
            <meta name="viewport" content="width=device-width">
            <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
            <title>{{Encode(result.Scenario)}} (simulated)</title>
            <style>
            body { font: 15px system-ui, sans-serif; max-width: 960px; margin: 2em auto; padding: 0 1em; color: #222; background: #fff }
            h2 { font-size: 1.05em; margin: 1.8em 0 .4em }
            table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
            th, td { text-align: right; padding: .2em .6em; border-bottom: 1px solid #ddd }
            th:first-child, td:first-child { text-align: left }
            svg { font-size: 12px; fill: #555 } line { stroke: #ddd } path { fill: none; stroke-width: 1.5 }
            .key { margin-right: 1.2em; display: inline-block }
            </style>
            <h1>{{Encode(result.Scenario)}}</h1>
            <p>{{Encode(result.Caption)}}</p>
            {{Groups("MB/s", group => group.BytesPerSecond.Select(rate => (double?)rate / (1 << 20)))}}
            {{Groups("IOPS", group => group.Iops.Select(rate => (double?)rate))}}
            {{Groups("Mean latency, ms", group => group.MeanLatencyMs)}}
            {{Chart(
                result,
                "Device utilization, %",
                result.Series.Devices.Select(device =>
                    (device.Name, device.Utilization.Select(part => (double?)part * 100))
                )
            )}}
            {{string.Concat(result.Phases.Select(Table))}}
            </html>

            """;
    }

    private static string Encode(string text) => WebUtility.HtmlEncode(text);

    private static string Number(double value) => value.ToString("0.###", CultureInfo.InvariantCulture);

    private static string Table(PhaseResult phase)
    {
        static string Row(string tag, IEnumerable<string> cells) =>
            $"<tr>{string.Concat(cells.Select(cell => $"<{tag}>{Encode(cell)}</{tag}>"))}</tr>\n";

        return $"<h2>{Encode(ResultTable.TitleOf(phase))}</h2>\n<table>\n"
            + Row("th", ResultTable.Headings.Select(heading => heading.TrimStart('>')))
            + $"{string.Concat(ResultTable.RowsOf(phase).Select(row => Row("td", row)))}</table>\n";
    }

    /// <summary>Multiples of 1, 2 or 5 times a power of ten, from zero to the first that reaches the value.</summary>
    private static double[] Ticks(double most)
    {
        double power = Math.Pow(10, Math.Floor(Math.Log10(most / 5)));
        double step =
            power
            * (most / power) switch
            {
                <= 5 => 1,
                <= 10 => 2,
                <= 25 => 5,
                _ => 10,
            };
        return [.. Enumerable.Range(0, (int)Math.Ceiling(most / step) + 1).Select(i => i * step)];
    }

    private static string Chart(
        Result result,
        string title,
        IEnumerable<(string Name, IEnumerable<double?> Values)> series
    )
    {
        double seconds = result.Phases[^1].ToSeconds;
        int steps = (int)Math.Ceiling(seconds / result.Series.StepSeconds / MostPoints);
        (string Name, double?[] Points)[] lines =
        [
            .. series.Select(line => (line.Name, line.Values.Chunk(steps).Select(chunk => chunk.Average()).ToArray())),
        ];
        double[] levels = Ticks(Math.Max(0.01, lines.Max(line => line.Points.Max()) ?? 0));
        string X(double time) => Number(Math.Round(Left + (Width * Math.Min(1, time / seconds)), 1));
        string Y(double value) => Number(Math.Round(Top + (Height * (1 - (value / levels[^1]))), 1));
        string Colour(int line) => Colours[line % Colours.Length];
        string Points(double?[] points) =>
            string.Concat(
                points.Select(
                    (value, i) =>
                        value is null
                            ? ""
                            : $"{(i > 0 && points[i - 1] is not null ? 'L' : 'M')}{X((i + 0.5) * steps * result.Series.StepSeconds)},{Y(value.Value)} "
                )
            );

        IEnumerable<string> parts =
        [
            .. levels.Select(level =>
                $"""<line x1="{X(0)}" x2="{X(seconds)}" y1="{Y(level)}" y2="{Y(level)}"/><text x="{X(0)}" y="{Y(level)}" dx="-6" dy="4" text-anchor="end">{Number(level)}</text>"""
            ),
            .. Ticks(seconds)
                .Where(time => time <= seconds)
                .Select(time =>
                    $"""<text x="{X(time)}" y="{Y(0)}" dy="18" text-anchor="middle">{Number(time)} s</text>"""
                ),
            .. result.Phases.Select(phase =>
                $"""<line x1="{X(phase.FromSeconds)}" x2="{X(phase.FromSeconds)}" y1="4" y2="{Y(0)}"/><text x="{X(phase.FromSeconds)}" y="14" dx="4">{Encode(phase.Name)}</text>"""
            ),
            .. lines.Select(
                (line, i) =>
                    $"""<path stroke="{Colour(i)}" stroke-dasharray="{(i < Colours.Length ? "none" : $"{2 * (i / Colours.Length)} 3")}" d="{Points(line.Points)}"><title>{Encode(line.Name)}</title></path>"""
            ),
        ];
        return $"""
            <h2>{title}</h2>
            <svg viewBox="0 0 960 270" role="img" aria-label="{title} over time">
            {string.Join('\n', parts)}
            </svg>
            <div>{string.Concat(
                lines.Select(
                    (line, i) =>
                        $"<span class=\"key\"><span style=\"color: {Colour(i)}\">&#9632;</span> {Encode(line.Name)}</span>"
                )
            )}</div>
            """;
    }
}
