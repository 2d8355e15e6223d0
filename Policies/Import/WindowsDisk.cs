using System.Text.RegularExpressions;
using IOFlow.Policies.Language;

namespace IOFlow.Policies.Import;

/// <summary>A row of Get-VMHardDiskDrive.</summary>
/// <param name="Limits">Those set on the disk itself.</param>
internal sealed partial record WindowsDisk(
    string VmName,
    Guid? VmId,
    string Host,
    string Path,
    Guid? Policy,
    WindowsLimits Limits,
    Origin Origin
)
{
    public bool HasQos => Policy is not null || Limits != default;

    /// <summary>False for a physical disk, and for a drive with nothing in it.</summary>
    public bool IsFile => VirtualDisk().IsMatch(Path);

    public string Name => DiskName.Of(Path);

    /// <summary>A VHD Set keeps its data in files that are named like checkpoints.</summary>
    public string[] Names =>
        Name.EndsWith(".vhds", StringComparison.OrdinalIgnoreCase) ? [Name, $"{Name[..^1]}x"] : [Name];

    /// <summary>With its last slash.</summary>
    public string Folder => Path[..(Path.AsSpan().LastIndexOfAny('\\', '/') + 1)];

    public static WindowsDisk Of(ExportRow row, Origin origin)
    {
        WindowsDisk disk = new(
            row.Text(ExportRow.VmName),
            row.Id(ExportRow.VmId),
            row.Text(ExportRow.Host),
            row.Text(ExportRow.Path),
            row.Id(ExportRow.DiskPolicy),
            WindowsLimits.Of(row),
            origin
        );
        return disk is { VmName: "", VmId: null }
                ? throw new ProblemException($"this disk has neither a {ExportRow.VmName} nor a {ExportRow.VmId}")
            : disk.Path.Any(c => c == '*' || char.IsControl(c))
                ? throw new ProblemException($"{ExportRow.Path}: '{disk.Path}' has a character that no file's name can")
            : disk;
    }

    /// <summary>Narrows a selector to the disk's share and folder, under the names that slaves give shares.</summary>
    public Selector InItsFolder(Selector selector)
    {
        string folder = Folder.Replace('\\', '/');
        (string? share, string rest) =
            UncPath.Parse(folder) is { } remote ? (remote.Root, $"{remote.Rest}/")
            : Volume().Match(folder) is { Success: true } local
                ? ($"* {local.Groups["volume"].Value}", folder[local.Length..])
            : (null, $"**/{folder.TrimStart('/')}");
        return selector with { Shares = share is null ? [] : [share], Files = [$"{rest.TrimStart('/')}*"] };
    }

    public override string ToString() => $"'{Path}' of VM '{(VmName == "" ? VmId : VmName)}'";

    [GeneratedRegex(@"\.a?vhd[xs]?$", RegexOptions.IgnoreCase)]
    private static partial Regex VirtualDisk();

    [GeneratedRegex(@"^(//\?/)?([a-z]:/ClusterStorage/(?<volume>[^/]+)|(?<volume>[a-z]:))", RegexOptions.IgnoreCase)]
    private static partial Regex Volume();
}
