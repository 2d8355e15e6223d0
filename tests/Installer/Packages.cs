using IOFlow.Lab;
using IOFlow.Protocol;

namespace IOFlow.Tests.Installer;

/// <summary>What Build-PackageForTests leaves.</summary>
internal static class Packages
{
    public static string Checkout { get; } = Path.GetFullPath(Path.Combine(Deployment.Programs, "../.."));

    public static string Folder { get; } = Path.Combine(Checkout, "artifacts/packages/for-tests");

    public static string Module { get; } = Path.Combine(Checkout, "artifacts/powershell/IOFlow");

    public static string Msi { get; } = Path.Combine(Folder, $"ioflow-{Product.Version}-x64.msi");

    public static string NextMsi { get; } =
        Path.Combine(Folder, $"ioflow-{Version.Parse(Product.Version).Major + 1}.0.0-x64.msi");

    /// <summary>Each file's relative path and size.</summary>
    public static IEnumerable<(string, long)> Listing(string folder) =>
        new DirectoryInfo(folder)
            .EnumerateFiles("*", SearchOption.AllDirectories)
            .Where(file => file.Extension != ".pdb")
            .Select(file => (Path.GetRelativePath(folder, file.FullName), file.Length))
            .Order();
}
