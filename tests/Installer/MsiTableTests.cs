using System.Globalization;
using IOFlow.Protocol;
using IOFlow.Tests.EndToEnd;

namespace IOFlow.Tests.Installer;

/// <summary>What Windows Installer depends on and Wine lets pass. wixl writes wrong tables without a word.</summary>
public sealed class MsiTableTests : LabTest
{
    protected override bool MountsStages => false;

    [Fact]
    public async Task Actions_OfTheMsi_RunAsSystemInTheTransactionEachAfterItsUndoing()
    {
        const int Deferred = 1 | 1024 | 2048;
        const int Rollback = Deferred | 256 | 64;
        const int Hidden = 8192;
        Assert.Equal(
            [
                $"Apply {Deferred | Hidden}",
                "Prepare 1",
                $"Remove {Deferred}",
                $"Stop {Deferred}",
                $"UndoInstall {Rollback}",
                $"UndoStop {Rollback}",
                $"UndoUpgrade {Rollback}",
            ],
            (await TableAsync("CustomAction")).Select(row => $"{row[0]} {row[1]}").Order()
        );

        string[] sequence =
        [
            .. (await TableAsync("InstallExecuteSequence"))
                .OrderBy(row => int.Parse(row[2], CultureInfo.InvariantCulture))
                .Select(row => row[0]),
        ];
        string[] order =
        [
            "FindRelatedProducts",
            "LaunchConditions",
            "CostFinalize",
            "InstallValidate",
            "Prepare",
            "InstallInitialize",
            "RemoveExistingProducts",
            "UndoStop",
            "Stop",
            "Remove",
            "RemoveEnvironmentStrings",
            "RemoveFiles",
            "InstallFiles",
            "WriteEnvironmentStrings",
            "RegisterProduct",
            "UndoInstall",
            "UndoUpgrade",
            "Apply",
            "InstallFinalize",
        ];
        Assert.Equal(order, sequence.Where(order.Contains));
        Assert.Equal("RemoveExistingProducts", sequence[Array.IndexOf(sequence, "InstallInitialize") + 1]);
    }

    [Fact]
    public async Task Properties_OfTheMsi_ReachTheServerAndHideTheSecrets()
    {
        Dictionary<string, string> properties = (await TableAsync("Property")).ToDictionary(
            row => row[0],
            row => row[1]
        );
        string[] documented =
        [
            .. File.ReadLines(Path.Combine(Packages.Checkout, "docs/installing.md"))
                .Where(line => line.StartsWith("| `", StringComparison.Ordinal))
                .Select(line => line.Split('`')[1])
                .Where(word => word.All(letter => letter is '_' or >= 'A' and <= 'Z')),
        ];

        Assert.Equal(
            documented.Concat(["OLDER_FOUND", "NEWER_FOUND"]).Order(),
            properties["SecureCustomProperties"].Split(';').Order()
        );
        Assert.Equal("JOIN_TOKEN;DATABASE_CONNECTION;Apply", properties["MsiHiddenProperties"]);
        Assert.Equal(
            ("1", "amus", "ReallySuppress"),
            (properties["ALLUSERS"], properties["REINSTALLMODE"], properties["REBOOT"])
        );
        Assert.Equal(
            ["AdminUser", "NOT NEWER_FOUND"],
            (await TableAsync("LaunchCondition")).Select(row => row[0]).Order()
        );

        // Both bounds inclusive; and detection alone, above this version.
        const string Code = "{6B1F3C52-8E0D-4A77-9C34-D2A95E7F10B8}";
        Assert.Equal(Code, properties["UpgradeCode"]);
        Assert.Equal(
            [$"{Code} {Product.Version}   2  NEWER_FOUND", $"{Code} 0.0.0 {Product.Version}  768  OLDER_FOUND"],
            (await TableAsync("Upgrade")).OrderBy(row => row[^1]).Select(row => string.Join(' ', row))
        );
    }

    [Fact]
    public async Task Components_OfTwoVersions_Are64BitAndKeepTheirGuids()
    {
        string[][] components = await TableAsync("Component");

        Assert.Contains("Template: x64;1033", await Lab.RunAsync("msiinfo", "suminfo", Packages.Msi));
        Assert.All(components, row => Assert.Equal("256", row[3]));
        Assert.Distinct(components.Select(row => row[1]));
        Assert.Equal(components, await TableAsync("Component", Packages.NextMsi));
        Assert.Contains(Assert.Single(await TableAsync("Environment"))[3], components.Select(row => row[0]));
    }

    private async Task<string[][]> TableAsync(string table, string? msi = null)
    {
        Need(Packages.Msi);
        string text = await Lab.RunAsync("msiinfo", "export", msi ?? Packages.Msi, table);
        return [.. text.Split('\n', StringSplitOptions.RemoveEmptyEntries).Skip(3).Select(line => line.Split('\t'))];
    }
}
