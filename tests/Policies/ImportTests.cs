using CsCheck;
using IOFlow.Policies.Import;
using IOFlow.Policies.Language;

namespace IOFlow.Tests.Policies;

public sealed class ImportTests
{
    private const string A = "aaaaaaaa-0000-4000-8000-000000000001";
    private const string B = "bbbbbbbb-0000-4000-8000-000000000002";
    private const string C = "cccccccc-0000-4000-8000-000000000003";
    private const string Vm1 = "11111111-0000-4000-8000-000000000001";
    private const string Vm2 = "22222222-0000-4000-8000-000000000002";
    private const string None = "00000000-0000-0000-0000-000000000000";
    private const string Policies =
        "PolicyId,Name,PolicyType,ParentPolicy,MinimumIops,MaximumIops,MaximumIOBandwidth\n";
    private const string Disks = "VMName,VMId,ComputerName,Path,QoSPolicyID,MinimumIOPS,MaximumIOPS\n";
    private const string Silver = $"{Policies}{A},Silver,Dedicated,{None},100,900,2097152\n";
    private const string SilverPolicy = $"name: Silver, id: {A}, per: disk, min: 100 IOPS, max: [900 IOPS, 2 MB/s]";

    [Fact]
    public void Convert_PoliciesAndDisks_KeepsIdsParentsTypesAndInlineLimits()
    {
        StorageQosImport import = Convert(
            $"""
            {Disks}db,{Vm1},HV1,\\fs\vms\db\os.vhdx,{A},0,0
            db,{Vm1},HV1,\\fs\vms\db\log_{C}.avhdx,{A},0,0
            db,{Vm1},HV1,\\fs\vms\db\old.vhd,{None},50,70
            db,{Vm1},HV1,\\fs\vms\db\free.vhdx,,0,0
            web,{Vm2},HV1,\\fs\vms\web\os.vhdx,{C},0,0
            web,{Vm2},HV1,\\fs\vms\web\set.vhds,{B},0,0
            """,
            $"{Silver}{None},Default,Dedicated,{None},0,0,0\n{C},Lab,Aggregated,{B},0,300,0\n{B},Site,Aggregated,,400,0,0"
        );

        Assert.Empty(import.Problems);
        AssertMeans(
            $$"""
            vms: { db: { id: {{Vm1}} }, web: { id: {{Vm2}} } }
            policies:
              - { {{SilverPolicy}}, match: { vms: db, disks: [os.vhdx, log.vhdx] } }
              - { name: Lab, id: {{C}}, parent: Site, max: 300 IOPS, match: { vms: web, disks: os.vhdx } }
              - { name: Site, id: {{B}}, min: 400 IOPS, match: { vms: web, disks: [set.vhds, set.vhdx] } }
              - { name: db old.vhd, min: 50 IOPS, max: 70 IOPS, match: { vms: db, disks: old.vhd } }
            """,
            import
        );
    }

    [Theory]
    [InlineData(
        $"\uFEFF#TYPE Cim#Root/MSFT_StorageQoSPolicy\r\n\"Name\";\"PolicyId\";\"PolicyType\";\"ThroughputLimit\";\"ThroughputReservation\";\"BandwidthLimit\";\"PSComputerName\"\r\n\"Silver\";\"{A}\";\"MultiInstance\";\"900\";\"100\";\"2097152\";\r\n"
    )]
    [InlineData(
        $"Tiers, 2027\n\npolicyid\tname\tpolicytype\tminimumiops\tmaximumiops\tmaximumiobandwidth\n\t\t\t\t\t\n{{{A}}}\t Silver \t1\t100\t900,00\t2.097.152\n"
    )]
    [InlineData($"PolicyId؛Name؛PolicyType؛MinimumIops؛MaximumIops؛BandwidthLimit\r{A}؛Silver؛1؛100؛900؛2097152")]
    [InlineData(Silver + Silver)]
    [InlineData(
        $$"""{"CimClass":{"Name":"x"},"PolicyId":"{{A}}","Name":"Silver","PolicyType":1,"ParentPolicy":null,"MinimumIops":100,"MaximumIops":900,"ThroughputLimit":900,"BandwidthLimit":2097152}"""
    )]
    [InlineData(
        $$"""{"value":[{"PolicyId":{"value":"{{A}}","Guid":"{{A}}"},"Name":"Silver","PolicyType":{"value":1,"Value":"Dedicated"},"MinimumIops":100,"MaximumIops":900,"BandwidthLimit":2097152}],"Count":1}"""
    )]
    public void Convert_AnyFormOfAnExport_ReadsTheSame(string export) =>
        AssertMeans($"policies: [{{ {SilverPolicy} }}]", Convert(export));

    [Fact]
    public void Convert_Orphans_AreReportedAndGetNoPolicy()
    {
        StorageQosImport import = Convert(
            $"{Policies}{A},Child,0,{B},0,5,0",
            $"{Disks}\ndb,{Vm1},HV1,D:\\os.vhdx,{C},0,0\ndb,{Vm1},HV1,Disk 2 Bus 0 Lun 1,{A},0,0"
        );

        AssertWarns(import, "0", 2, $"its parent {B} is in no export");
        AssertWarns(import, "1", 3, $"its policy {C} is in no export");
        AssertWarns(import, "1", 4, "not a virtual disk");
        AssertWarns(import, "0", 2, "governs no IO");
        AssertMeans($"vms: {{ db: {{ id: {Vm1} }} }}\npolicies: [{{ name: Child, id: {A}, max: 5 IOPS }}]", import);
    }

    [Fact]
    public void Convert_RepeatedNames_MakesThemUniqueAndKeepsTheRest()
    {
        StorageQosImport import = Convert(
            $"{Policies}{A},Gold,0,,0,1,0\n{B},GOLD,0,,0,2,0\n{C},gold (bbbbbbbb),0,{B},0,3,0",
            $"{Disks}a?,{Vm1},HV1,D:\\os.vhdx,{A},0,0\na?,{Vm2},HV2,D:\\os.vhdx,{B},0,0"
        );

        AssertWarns(import, "0", 3, "is named 'GOLD (2)'");
        AssertMeans(
            $$"""
            vms: { a_: { id: {{Vm1}} }, a_ (22222222): { id: {{Vm2}} } }
            policies:
              - { name: Gold, id: {{A}}, max: 1 IOPS, match: { vms: a_, disks: os.vhdx } }
              - { name: GOLD (2), id: {{B}}, max: 2 IOPS, match: { vms: a_ (22222222), disks: os.vhdx } }
              - { name: gold (bbbbbbbb), id: {{C}}, parent: GOLD (2), max: 3 IOPS }
            """,
            import
        );
    }

    [Theory]
    [InlineData(@"\\fs.example.com\vms\db\data.vhdx", "shares: //fs/vms, files: db/*")]
    [InlineData(@"C:\ClusterStorage\Volume2\db\a\data.vhdx", "shares: '* Volume2', files: db/a/*")]
    [InlineData(@"E:\data.vhdx", "shares: '* E:', files: '*'")]
    public void Convert_TwoDisksOfOneName_MatchesByFolder(string path, string folder) =>
        AssertMeans(
            $"policies: [{{ {SilverPolicy}, match: {{ vms: db, disks: data.vhdx, {folder} }} }}]",
            Convert(Silver, $"{Disks}db,,HV1,{path},{A},0,0\ndb,,HV1,D:\\other\\data.vhdx,,0,0")
        );

    [Fact]
    public void Convert_AReplicatedDiskWithAPolicyAndALimit_IsOneDiskWithACap() =>
        AssertMeans(
            $$"""
            vms: { db: { id: {{Vm1}} } }
            policies: [{ {{SilverPolicy}}, match: { vms: db, disks: os.vhdx } }]
            caps: [{ max: 200 IOPS, match: { vms: db, disks: os.vhdx } }]
            """,
            Convert(Silver, $"{Disks}db,{Vm1},HV1,D:\\os.vhdx,{A},0,200", $"{Disks}db,,HV2,E:\\r\\os.vhdx,{A},0,200")
        );

    [Theory]
    [InlineData("", 0, "no policy or disk")]
    [InlineData("version: 1", 0, "not a CSV or JSON export")]
    [InlineData($"InitiatorName,PolicyId,FilePath,MaximumIops\ndb,{A},x,1", 2, "not a CSV or JSON export")]
    [InlineData("VMName,Path,ControllerType\ndb,a.vhdx,SCSI", 2, "none of QoSPolicyID")]
    [InlineData($"{Policies}{A},B\uFFFDro,0,,0,0,0", 2, "not UTF-8")]
    [InlineData($"{Policies}{A},\"two\nlines\",0,,0,0,0\n{B},x,0,,0", 4, "has 5 values")]
    [InlineData($"{Policies}{A},a,b,0,,0,0,5", 2, "has 8 values")]
    [InlineData($"{Policies}{A},x,0,,0,0,\"1048", 2, "quotation mark")]
    [InlineData($"{Policies}gold,x,0,,0,0,0", 2, "PolicyId: 'gold' is not a GUID")]
    [InlineData($"{Policies},x,0,,0,0,0", 2, "PolicyId is empty")]
    [InlineData($"{Policies}{None},Default,1,,0,5,0", 2, "cannot have limits")]
    [InlineData($"{Policies}{A},x,2,,0,0,0", 2, "neither Aggregated")]
    [InlineData($"{Policies}{A},x,0,,0,5.000,0", 2, "MaximumIops: '5.000' is ambiguous")]
    [InlineData($"{Policies}{A},x,0,,-1,0,0", 2, "negative")]
    [InlineData($"{Policies}{A},x,0,,0,0,1.05E+08", 2, "rounded")]
    [InlineData($"{Policies}{A},x,0,,0,0,100", 2, "at least 1024")]
    [InlineData($"{Policies}{A},x,0,,9,8,0", 2, "more than MaximumIops")]
    [InlineData($"PolicyId,PolicyType,MaximumIops,ThroughputLimit\n{A},0,5,6", 2, "make them agree")]
    [InlineData($"{Silver}{A},Silver,1,,0,0,0", 3, "differs from the one at 0:2")]
    [InlineData($"{Silver}{B},x,0,{A},0,0,0", 3, "is Dedicated")]
    [InlineData($"{Silver}{B},x,0,{B},0,0,0", 3, "circle")]
    [InlineData($"{Policies}{A},x,0,{B},30,0,0\n{B},y,0,,20,0,0", 3, "a shortfall of 10 IOPS")]
    [InlineData($"{Disks}db,,,D:\\a.vhdx,,0,1\ndb,,,d:\\A.vhdx,,0,2", 3, "other settings at 0:2")]
    [InlineData($"{Disks}db*,,,D:\\a.vhdx,,0,1", 2, "export its VMId")]
    [InlineData("[\n{\"PolicyId\":", 2, "not valid JSON")]
    [InlineData("{}\n{}", 2, "not valid JSON")]
    [InlineData("[{\"Name\":\"\\ud800\"}]", 1, "not valid JSON")]
    [InlineData("[\n\n{\"Name\":[]}]", 3, "single value")]
    [InlineData("[7]", 1, "JSON object")]
    public void Convert_ABadExport_IsRefusedWithTheLineAndCause(string export, int line, string cause)
    {
        StorageQosImport import = Convert(export);

        ImportProblem error = Assert.Single(import.Problems, problem => !problem.IsWarning);
        Assert.Equal((null, line), (import.Document, error.Line));
        Assert.Contains(cause, error.Message, StringComparison.Ordinal);
    }

    [Theory]
    [InlineData(Disks, "a,,,b,,0,0\n")]
    [InlineData("[", "{},")]
    public void Convert_TooManyRows_IsRefused(string start, string row) =>
        Assert.Contains(
            "limit of 100,000",
            Assert.Single(Convert(start + string.Concat(Enumerable.Repeat(row, 100_002))).Problems).Message,
            StringComparison.Ordinal
        );

    [Fact]
    public void Convert_AnyNames_GivesAValidFileInBothForms() =>
        Sample.ForAll(Gen.String[Gen.Char["a .*?,;:#'\"{[&!~-\\\t\n\u00A0ü"], 0, 5].Array[2], names =>
        {
            string[] quoted = [.. names.Select(name => $"\"{name.Replace("\"", "\"\"")}\"")];
            ExportFile[] files =
            [
                new("p", $"{Policies}{A},{quoted[0]},0,,0,1,0\n{B},{quoted[1]},0,{A},0,2,0"),
                new("d", $"{Disks}{quoted[0]},{Vm1},,a.vhdx,{B},0,0\n{quoted[1]},{Vm2},,a.vhdx,,0,3"),
            ];
            PolicySet set = Sample.Valid(StorageQosImport.Convert(files, json: false).Document!);

            Assert.Equal((3, 2), (set.Policies.Count, set.Vms.Count));
            Assert.Equal(PolicyDocument.ToJson(set), StorageQosImport.Convert(files, json: true).Document!.TrimEnd());
        });

    [Fact]
    public void Convert_ExportsThatPowerShellWrote_AgreeWithEachOther()
    {
        string folder = Environment.GetEnvironmentVariable("IOFLOW_STORAGE_QOS") ?? "";
        Assert.SkipUnless(Directory.Exists(folder), "IOFLOW_STORAGE_QOS names no folder with exports");
        StorageQosImport Import(params string[] names) =>
            Convert([.. names.Append("disks.csv").Select(name => File.ReadAllText(Path.Combine(folder, name)))]);

        StorageQosImport import = Import("policies.csv");

        Assert.Equal(4, Sample.Valid(import.Document!).Policies.Count);
        Assert.Contains("orphan", Assert.Single(import.Problems).Message, StringComparison.Ordinal);
        Assert.Equal(import.Document, Import("policies-5.1-german.csv").Document);
        Assert.Equal(import.Document, Import("one-policy-utf16.json", "policies.json").Document);
    }

    private static StorageQosImport Convert(params string[] texts) =>
        StorageQosImport.Convert(texts.Select((text, index) => new ExportFile($"{index}", text)), json: false);

    private static void AssertMeans(string expected, StorageQosImport import)
    {
        Assert.DoesNotContain(import.Problems, problem => !problem.IsWarning);
        Assert.Equal(
            PolicyDocument.ToCanonicalJson(Sample.Valid($"version: 1\n{expected}")),
            PolicyDocument.ToCanonicalJson(Sample.Valid(import.Document!))
        );
    }

    private static void AssertWarns(StorageQosImport import, string file, int line, string text) =>
        Assert.Contains(import.Problems, problem =>
            (problem.File, problem.Line, problem.IsWarning) == (file, line, true)
            && problem.Message.Contains(text, StringComparison.Ordinal)
        );
}
