using System.Globalization;

namespace IOFlow.Simulator.Results;

/// <summary>A phase as the terminal and the report show it.</summary>
public static class ResultTable
{
    /// <summary>One that starts with '&gt;' is aligned to the right.</summary>
    public static IReadOnlyList<string> Headings { get; } =
    [
        "GROUP",
        ">IOPS",
        ">NORM",
        ">MB/s",
        ">MEAN ms",
        ">P99 ms",
        ">IN TIME %",
        ">OUTSTANDING",
        ">AT DEVICE",
        ">DEVICE %",
        ">FORCED",
    ];

    public static string TitleOf(PhaseResult phase) =>
        $"{phase.Name}: {Number(phase.FromSeconds, "0.##")} to {Number(phase.ToSeconds, "0.##")} s; "
        + string.Join(
            ", ",
            phase.Devices.Select(device => $"{device.Name} {Number(device.Utilization * 100, "0.0")}% busy")
        );

    public static IEnumerable<string[]> RowsOf(PhaseResult phase) =>
        phase.Groups.Select(group =>
            new[]
            {
                group.Name,
                Number(group.Iops, "0"),
                Number(group.NormalizedIops, "0"),
                Number(group.BytesPerSecond / (1 << 20), "0.0"),
                Number(group.MeanLatencyMs, "0.000"),
                Number(group.P99LatencyMs, "0.000"),
                Number(group.Attainment * 100, "0.00"),
                Number(group.Outstanding, "0.0"),
                Number(group.AtDevice, "0.0"),
                Number(group.DeviceTime * 100, "0.0"),
                Number(group.ForcedReleases, "0"),
            }
        );

    private static string Number(double? value, string format) =>
        value?.ToString(format, CultureInfo.InvariantCulture) ?? "-";
}
