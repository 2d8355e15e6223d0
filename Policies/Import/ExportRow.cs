using IOFlow.Policies.Language;

namespace IOFlow.Policies.Import;

/// <summary>One exported object. A value that cannot be read throws a <see cref="ProblemException"/> with its column's name.</summary>
internal sealed class ExportRow(int line)
{
    public const string PolicyId = "PolicyId";
    public const string Name = "Name";
    public const string PolicyType = "PolicyType";
    public const string Parent = "ParentPolicy";
    public const string Minimum = "MinimumIops";
    public const string Maximum = "MaximumIops";
    public const string Bandwidth = "MaximumIOBandwidth";
    public const string VmName = "VMName";
    public const string VmId = "VMId";
    public const string Host = "ComputerName";
    public const string Path = "Path";
    public const string DiskPolicy = "QoSPolicyID";

    private static readonly Dictionary<string, string> Columns = new[]
    {
        PolicyId,
        Name,
        PolicyType,
        Parent,
        Minimum,
        Maximum,
        Bandwidth,
        VmName,
        VmId,
        Host,
        Path,
        DiskPolicy,
    }
        .Select(column => (column, column))
        .Concat([("ThroughputReservation", Minimum), ("ThroughputLimit", Maximum), ("BandwidthLimit", Bandwidth)])
        .ToDictionary(StringComparer.OrdinalIgnoreCase);

    private readonly List<(string Column, string Heading, string Value)> _cells = [];

    public int Line => line;

    /// <summary>Exports have many other columns, which are passed over.</summary>
    public static bool Uses(string heading) => Columns.ContainsKey(heading);

    public void Add(string heading, string value) => _cells.Add((Columns[heading], heading, value.Trim()));

    public bool Has(string column) => _cells.Exists(cell => cell.Column == column);

    public string Text(string column) => Get(column, text => text) ?? "";

    /// <summary>Null for the zero GUID, which Windows writes for none.</summary>
    public Guid? Id(string column) => Get<Guid?>(column, text => !Guid.TryParse(text, out Guid id)
                ? throw new ProblemException($"'{text}' is not a GUID")
            : id == Guid.Empty ? null
            : id);

    public long Number(string column, long least, long most) => Get(column, text => text.Contains(
                "E+",
                StringComparison.OrdinalIgnoreCase
            )
                ? throw new ProblemException($"'{text}' may have been rounded by a spreadsheet; write all its digits")
            : Units.ParseWhole(text, 0, most) is var number && (number == 0 || number >= least) ? number
            : throw new ProblemException($"'{text}' must be 0, or at least {least}"));

    /// <summary>The default if the column is absent or empty. It must agree with its alias.</summary>
    public T? Get<T>(string column, Func<string, T> parse)
    {
        (string Heading, string Text, T Value)? first = null;
        foreach ((_, string heading, string text) in _cells.Where(cell => cell.Column == column && cell.Value != ""))
        {
            T value;
            try
            {
                value =
                    text.Length <= Limits.TextLength
                        ? parse(text)
                        : throw new ProblemException($"it is past the limit of {Limits.TextLength:N0} characters");
            }
            catch (ProblemException problem)
            {
                throw new ProblemException($"{heading}: {problem.Message}");
            }

            first ??= (heading, text, value);
            if (!Equals(first.Value.Value, value))
            {
                throw new ProblemException(
                    $"{first.Value.Heading} is '{first.Value.Text}' but {heading}, which means the same, is '{text}'; make them agree"
                );
            }
        }

        return first is { } found ? found.Value : default;
    }
}
