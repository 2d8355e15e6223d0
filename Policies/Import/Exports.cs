using IOFlow.Policies.Language;

namespace IOFlow.Policies.Import;

/// <summary>The policies and disks of all the files. Each row's columns show which it is.</summary>
internal sealed class Exports(ImportProblems problems)
{
    private const string Unknown =
        "this is not a CSV or JSON export of Get-StorageQosPolicy, with PolicyId and PolicyType, or of Get-VMHardDiskDrive, with VMName and Path";

    private static readonly string[] PolicyColumns = [ExportRow.Minimum, ExportRow.Maximum, ExportRow.Bandwidth];
    private static readonly string[] DiskColumns = [ExportRow.DiskPolicy, ExportRow.Minimum, ExportRow.Maximum];

    private readonly Dictionary<Guid, WindowsPolicy> _byId = [];
    private int _rowsLeft = StorageQosImport.MostRows;

    /// <summary>Each once, though it may be in several files.</summary>
    public List<WindowsPolicy> Policies { get; } = [];

    public List<WindowsDisk> Disks { get; } = [];

    /// <summary>Throws past a limit.</summary>
    public static Exports Read(IEnumerable<ExportFile> files, ImportProblems problems)
    {
        Exports exports = new(problems);
        (int count, long characters) = (0, 0);
        foreach (ExportFile file in files)
        {
            if (++count > StorageQosImport.MostFiles || (characters += file.Text.Length) > Limits.FileBytes)
            {
                throw new ProblemException(
                    $"the exports are past the limit of {StorageQosImport.MostFiles:N0} files, or of {Units.FormatSize(Limits.FileBytes)} in all"
                );
            }

            exports.Add(file.Name, exports.RowsOf(file));
        }

        return exports._rowsLeft < StorageQosImport.MostRows || problems.HasErrors
            ? exports
            : throw new ProblemException("there is no policy or disk to import");
    }

    public WindowsPolicy? Find(Guid? id) => id is null ? null : _byId.GetValueOrDefault(id.Value);

    private List<ExportRow> RowsOf(ExportFile file)
    {
        List<ExportRow> rows;
        try
        {
            Node.CheckText(file.Text);
            string text = file.Text.TrimStart('\uFEFF');
            rows = text.AsSpan().TrimStart() switch
            {
                [] => [],
                ['[' or '{', ..] => JsonExport.Rows(text, _rowsLeft + 1),
                _ => [.. (CsvExport.Rows(text) ?? throw new ProblemException(Unknown)).Take(_rowsLeft + 1)],
            };
        }
        catch (ProblemException problem)
        {
            problems.Error(new Origin(file.Name, problem.Position.Line), problem.Message);
            return [];
        }

        if (rows.Count == 0)
        {
            problems.Warn(new Origin(file.Name), "this file is empty");
        }

        return (_rowsLeft -= rows.Count) >= 0
            ? rows
            : throw new ProblemException(
                $"the exports are past the limit of {StorageQosImport.MostRows:N0} policies and disks"
            );
    }

    private void Add(string file, List<ExportRow> rows)
    {
        HashSet<string> missing = [];
        foreach (ExportRow row in rows)
        {
            Origin origin = new(file, row.Line);
            bool isDisk = row.Has(ExportRow.Path) && (row.Has(ExportRow.VmName) || row.Has(ExportRow.VmId));
            string[] columns = isDisk ? DiskColumns : PolicyColumns;
            if (!isDisk && !(row.Has(ExportRow.PolicyId) && row.Has(ExportRow.PolicyType)))
            {
                problems.Error(origin, Unknown);
                return;
            }

            if (!columns.Any(row.Has))
            {
                problems.Error(origin, $"there is none of {string.Join(", ", columns)}; export all properties");
                return;
            }

            foreach (string column in columns.Where(column => !row.Has(column) && missing.Add(column)))
            {
                problems.Warn(origin, $"there is no {column}, so it is taken to be unset");
            }

            if (Add(row, isDisk, origin) is { } fault)
            {
                problems.Error(origin, fault);
            }
        }
    }

    /// <summary>Returns what is wrong with the row, if anything is.</summary>
    private string? Add(ExportRow row, bool isDisk, Origin origin)
    {
        try
        {
            if (isDisk)
            {
                Disks.Add(WindowsDisk.Of(row, origin));
            }
            else if (WindowsPolicy.Of(row, origin) is { } policy)
            {
                if (_byId.TryAdd(policy.Id, policy))
                {
                    Policies.Add(policy);
                }
                else if (_byId[policy.Id] with { Origin = origin } != policy)
                {
                    return $"the policy {policy.Id} differs from the one at {_byId[policy.Id].Origin}; leave one out";
                }
            }

            return null;
        }
        catch (ProblemException problem)
        {
            return problem.Message;
        }
    }
}
