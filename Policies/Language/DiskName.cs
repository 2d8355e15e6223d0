using System.Text.RegularExpressions;

namespace IOFlow.Policies.Language;

public static partial class DiskName
{
    /// <summary>As stages name it: a VM with a checkpoint has that attached, in place of its disk.</summary>
    public static string Of(string path) => Checkpoint().Replace(path.Split('\\', '/')[^1], ".$1");

    [GeneratedRegex(@"(?<=.)_[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\.a(vhdx?)$", RegexOptions.IgnoreCase)]
    private static partial Regex Checkpoint();
}
