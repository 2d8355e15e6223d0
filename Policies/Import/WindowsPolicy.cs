using IOFlow.Policies.Language;

namespace IOFlow.Policies.Import;

/// <summary>In normalized IOs and bytes a second; 0 is none.</summary>
internal readonly record struct WindowsLimits(long MinimumIops, long MaximumIops, long Bandwidth)
{
    public Rate? Floor => MinimumIops == 0 ? null : new Rate(Currency.NormalizedIos, MinimumIops);

    public Rates Ceiling => new(MaximumIops, Bandwidth);

    public static WindowsLimits Of(ExportRow row)
    {
        WindowsLimits limits = new(
            row.Number(ExportRow.Minimum, 1, 1_000_000_000),
            row.Number(ExportRow.Maximum, 1, 1_000_000_000),
            row.Number(ExportRow.Bandwidth, 1024, 1L << 40)
        );
        return limits.MaximumIops == 0 || limits.MinimumIops <= limits.MaximumIops
            ? limits
            : throw new ProblemException(
                $"{ExportRow.Minimum} ({limits.MinimumIops}) is more than {ExportRow.Maximum} ({limits.MaximumIops})"
            );
    }
}

/// <summary>A row of Get-StorageQosPolicy.</summary>
/// <param name="IsDedicated">Each disk has the whole budget; otherwise they share it.</param>
internal sealed record WindowsPolicy(
    Guid Id,
    string Name,
    bool IsDedicated,
    Guid? Parent,
    WindowsLimits Limits,
    Origin Origin
)
{
    /// <summary>Null for Default, which has the zero GUID and stands for no policy.</summary>
    public static WindowsPolicy? Of(ExportRow row, Origin origin)
    {
        WindowsLimits limits = WindowsLimits.Of(row);
        if (row.Id(ExportRow.PolicyId) is not { } id)
        {
            return row.Text(ExportRow.PolicyId) == "" ? throw new ProblemException($"{ExportRow.PolicyId} is empty")
                : limits == default ? null
                : throw new ProblemException("a policy with the zero GUID is Default, which cannot have limits");
        }

        bool isDedicated = row.Get<bool?>(ExportRow.PolicyType, text => text.Replace(" ", "").ToUpperInvariant() switch
            {
                "0" or "AGGREGATED" or "SINGLEINSTANCE" => false,
                "1" or "DEDICATED" or "MULTIINSTANCE" => true,
                _ => throw new ProblemException($"'{text}' is neither Aggregated (0) nor Dedicated (1)"),
            }) ?? throw new ProblemException($"{ExportRow.PolicyType} is empty; it must be Aggregated or Dedicated");
        return new WindowsPolicy(id, row.Text(ExportRow.Name), isDedicated, row.Id(ExportRow.Parent), limits, origin);
    }
}
