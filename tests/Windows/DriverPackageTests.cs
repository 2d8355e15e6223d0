using System.Reflection.Metadata;
using System.Reflection.PortableExecutable;
using System.Text;
using System.Text.RegularExpressions;
using IOFlow.Lab;
using IOFlow.Tests.EndToEnd;

namespace IOFlow.Tests.Windows;

/// <summary>What Windows will ask of the cross-built drivers and their INFs before it runs any of them.</summary>
public sealed class DriverPackageTests : LabTest
{
    private static readonly string Package = Path.Combine(Deployment.Programs, "../drivers");

    protected override bool MountsStages => false;

    [Theory]
    [InlineData("ioflow.sys")]
    [InlineData("ioflownet.sys")]
    public void Headers_OfEachDriver_AreThoseOfARelocatableKernelImageFitForMemoryIntegrity(string driver)
    {
        using PEReader image = new(File.OpenRead(InPackage(driver)));
        PEHeader header = image.PEHeaders.PEHeader!;
        const DllCharacteristics ForceIntegrity = (DllCharacteristics)0x80;
        const SectionCharacteristics WritableCode = SectionCharacteristics.MemWrite | SectionCharacteristics.MemExecute;

        Assert.Equal(
            (Machine.Amd64, Subsystem.Native, 10),
            (image.PEHeaders.CoffHeader.Machine, header.Subsystem, header.MajorSubsystemVersion)
        );
        Assert.Equal(
            DllCharacteristics.HighEntropyVirtualAddressSpace
                | DllCharacteristics.DynamicBase
                | DllCharacteristics.NxCompatible
                | ForceIntegrity,
            header.DllCharacteristics
        );
        Assert.Equal(4096, header.SectionAlignment);
        Assert.NotEqual(0, header.BaseRelocationTableDirectory.Size);
        Assert.DoesNotContain(image.PEHeaders.SectionHeaders, section =>
            section.SectionCharacteristics.HasFlag(WritableCode)
        );

        // The kernel refuses a driver whose load configuration has no stack cookie, or one with another first value.
        BlobReader Read(long address) => image.GetSectionData((int)address).GetReader();
        long cookie = Read(header.LoadConfigTableDirectory.RelativeVirtualAddress + 0x58).ReadInt64();
        Assert.Equal(0x2b992ddfa232, Read(cookie - (long)header.ImageBase).ReadInt64());
    }

    [Theory]
    [InlineData("ioflow.sys", "fltmgr.sys", "FltRegisterFilter", "__C_specific_handler memcpy memset strlen")]
    [InlineData("ioflownet.sys", "ndis.sys", "NdisFRegisterFilterDriver", "memcmp memcpy memset strlen")]
    public async Task Imports_OfEachDriver_AreFromTheKernelTheHalAndItsOwnManagerOfServer2016(
        string driver,
        string manager,
        string registration,
        string runtime
    )
    {
        string imports = await InspectAsync(driver, "--coff-imports");

        Assert.Equal(new[] { manager, "hal.dll", "ntoskrnl.exe" }.Order(), Values(imports, @"Name: (\S+)").Order());
        string[] routines = Values(imports, @"Symbol: (\S+)");
        Assert.Superset(
            new HashSet<string> { registration, "ExAllocateTimer", "EtwWriteTransfer" },
            routines.ToHashSet()
        );
        Assert.Equal(
            runtime.Split(' '),
            routines
                .Where(name => !Regex.IsMatch(name, "^(Etw|Ex|Flt|FsRtl|Io|Ke|Mm|Ndis|Ob|Ps|Rtl|Se|Zw)"))
                .Order(StringComparer.Ordinal)
        );
        Assert.DoesNotContain(routines, name => name is "ExAllocatePool2" or "ExAllocatePool3");
    }

    [Fact]
    public async Task ExceptionHandlers_OfTheMinifilter_HaveSurvivedTheCompiler()
    {
        string sources = Path.Combine(Deployment.Programs, "../../drivers/minifilter");
        int guards = Directory.GetFiles(sources, "*.c").Sum(file => Regex.Count(File.ReadAllText(file), @"__try \{"));

        string unwinding = await InspectAsync("ioflow.sys", "--unwind");

        Assert.InRange(guards, 1, Values(unwinding, @"Handler: +(\S+)").Length);

        // Windows takes a function with no entry for a leaf, and cannot unwind through one that is not.
        Assert.InRange(Values(unwinding, "(RuntimeFunction)").Length, 100, int.MaxValue);
    }

    [Theory]
    [InlineData("ioflow.sys")]
    [InlineData("ioflownet.sys")]
    public async Task Signature_OfEachDriver_VerifiesWithThePackagesCertificateAndNoKeyIsKept(string driver)
    {
        string report = await Lab.RunAsync(
            "osslsigncode",
            "verify",
            "-CAfile",
            InPackage("ioflow.cer"),
            "-in",
            InPackage(driver)
        );

        Assert.Contains("Signature verification: ok", report, StringComparison.Ordinal);
        Assert.Contains("Page hash", report, StringComparison.Ordinal);
        Assert.DoesNotContain("MISMATCH", report, StringComparison.Ordinal);
        Assert.DoesNotContain(Directory.GetFiles(Package), file =>
            File.ReadAllText(file).Contains("PRIVATE KEY", StringComparison.Ordinal)
        );
    }

    [Fact]
    public void Inf_InBothLayouts_SaysTheSameKeepsOdxAndLeavesBypassIoOff()
    {
        string inf = File.ReadAllText(InPackage("ioflow.inf"));
        string[] Section(string name) => SectionOf(inf, name);

        string[] earlier = Section("Earlier.Registry");
        Assert.Equal(
            earlier,
            Section("Current.Registry").Select(line => line.Replace("\"Parameters\"", "").Replace(@"Parameters\", ""))
        );
        Assert.All(Section("Current.Registry"), line =>
            Assert.StartsWith("HKR,\"Parameters", line, StringComparison.Ordinal)
        );
        Assert.Equal(
            Section("Earlier.Service"),
            Section("Current.Service").Select(line => line.Replace("%13%", "%12%").Replace("Current", "Earlier"))
        );
        int features = Convert.ToInt32(
            earlier.Single(line => line.Contains("SupportedFeatures", StringComparison.Ordinal)).Split(',')[^1],
            16
        );
        Assert.Equal((3, 0), (features & 3, features & 8));
        AssertWhole(inf);
    }

    [Fact]
    public void Infs_OfTheNetworkDriver_NameWhatItRegistersAndDifferOnlyInWhereTheyBind()
    {
        string adapter = File.ReadAllText(InPackage("ioflownet.inf"));
        string extension = File.ReadAllText(InPackage("ioflownet-switch.inf"));

        // NDIS refuses a filter whose unique name is not its component's id.
        byte[] id = Encoding.Unicode.GetBytes(Values(adapter, "NetCfgInstanceId *= \"(.+)\"").Single());
        Assert.True(File.ReadAllBytes(InPackage("ioflownet.sys")).AsSpan().IndexOf(id) >= 0);
        Assert.Equal(
            [
                "CatalogFile = ioflownet-switch.cat",
                @"HKR,Ndi,FilterClass,,""ms_switch_filter""",
                @"HKR,Ndi\Interfaces,FilterMediaTypes,,""ethernet, vmnetextension""",
            ],
            extension.Split('\n').Except(adapter.Split('\n')).Where(line => !line.StartsWith(';'))
        );

        // A mandatory filter that failed would take the network down.
        Assert.Contains("HKR,Ndi,FilterRunType,0x00010001,2", SectionOf(adapter, "Install.Registry"));
        Assert.All([adapter, extension], AssertWhole);
    }

    private static string[] SectionOf(string inf, string name) =>
        Values(Regex.Match(inf, $@"(?m)^\[{Regex.Escape(name)}\]\n(.+\n)+").Value, @"(?m)^([^;\[\n][^;\n]*?) *(;.*)?$");

    private static void AssertWhole(string inf)
    {
        Assert.All(Values(inf, @"(?:CopyFiles|DelFiles|AddReg|AddService) *= (?:\w+,,)?(\S+)"), name =>
            Assert.NotEmpty(SectionOf(inf, name))
        );
        Assert.All(Values(inf, "%([A-Za-z]+)%"), name => Assert.Matches($@"(?m)^{name} *= ""[^""]+""$", inf));
        Assert.Matches($@"DriverVer *= \d\d/\d\d/\d{{4}},{typeof(Deployment).Assembly.GetName().Version}", inf);
    }

    private static string InPackage(string file)
    {
        Need(Path.Combine(Package, file));
        return Path.Combine(Package, file);
    }

    private static string[] Values(string text, string pattern) =>
        [.. Regex.Matches(text, pattern).Select(match => match.Groups[1].Value)];

    private Task<string> InspectAsync(string driver, string option) =>
        Lab.RunAsync("llvm-readobj", option, InPackage(driver));
}
