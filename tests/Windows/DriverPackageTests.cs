using System.Reflection.Metadata;
using System.Reflection.PortableExecutable;
using System.Text.RegularExpressions;
using IOFlow.Lab;
using IOFlow.Tests.EndToEnd;

namespace IOFlow.Tests.Windows;

/// <summary>What Windows will ask of the cross-built driver and its INF before it runs any of it.</summary>
public sealed class DriverPackageTests : LabTest
{
    private static readonly string Package = Path.Combine(Deployment.Programs, "../drivers");

    protected override bool MountsStages => false;

    private static string Driver => InPackage("ioflow.sys");

    [Fact]
    public void Headers_OfTheDriver_AreThoseOfARelocatableKernelImageFitForMemoryIntegrity()
    {
        using PEReader image = new(File.OpenRead(Driver));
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
        Assert.DoesNotContain(
            image.PEHeaders.SectionHeaders,
            section => section.SectionCharacteristics.HasFlag(WritableCode)
        );

        // The kernel refuses a driver whose load configuration has no stack cookie, or one with another first value.
        BlobReader Read(long address) => image.GetSectionData((int)address).GetReader();
        long cookie = Read(header.LoadConfigTableDirectory.RelativeVirtualAddress + 0x58).ReadInt64();
        Assert.Equal(0x2b992ddfa232, Read(cookie - (long)header.ImageBase).ReadInt64());
    }

    [Fact]
    public async Task Imports_OfTheDriver_AreFromTheKernelTheHalAndTheFilterManagerOfServer2016()
    {
        string imports = await InspectAsync("--coff-imports");

        Assert.Equal(["fltmgr.sys", "hal.dll", "ntoskrnl.exe"], Values(imports, @"Name: (\S+)").Order());
        string[] routines = Values(imports, @"Symbol: (\S+)");
        Assert.Superset(
            new HashSet<string> { "FltRegisterFilter", "FltCbdqInsertIo", "ExAllocateTimer", "EtwWriteTransfer" },
            routines.ToHashSet()
        );
        Assert.Equal(
            ["__C_specific_handler", "memcpy", "memset", "strlen"],
            routines
                .Where(name => !Regex.IsMatch(name, "^(Etw|Ex|Flt|FsRtl|Io|Ke|Mm|Ob|Ps|Rtl|Se|Zw)"))
                .Order(StringComparer.Ordinal)
        );
        Assert.DoesNotContain(routines, name => name is "ExAllocatePool2" or "ExAllocatePool3");
    }

    [Fact]
    public async Task ExceptionHandlers_OfTheDriver_HaveSurvivedTheCompiler()
    {
        string sources = Path.Combine(Deployment.Programs, "../../drivers/minifilter");
        int guards = Directory.GetFiles(sources, "*.c").Sum(file => Regex.Count(File.ReadAllText(file), @"__try \{"));

        string unwinding = await InspectAsync("--unwind");

        Assert.InRange(guards, 1, Values(unwinding, @"Handler: +(\S+)").Length);

        // Windows takes a function with no entry for a leaf, and cannot unwind through one that is not.
        Assert.InRange(Values(unwinding, "(RuntimeFunction)").Length, 100, int.MaxValue);
    }

    [Fact]
    public async Task Signature_OfTheDriver_VerifiesWithThePackagesCertificateAndNoKeyIsKept()
    {
        string report = await Lab.RunAsync("osslsigncode", "verify", "-CAfile", InPackage("ioflow.cer"), "-in", Driver);

        Assert.Contains("Signature verification: ok", report, StringComparison.Ordinal);
        Assert.Contains("Page hash", report, StringComparison.Ordinal);
        Assert.DoesNotContain("MISMATCH", report, StringComparison.Ordinal);
        Assert.DoesNotContain(
            Directory.GetFiles(Package),
            file => File.ReadAllText(file).Contains("PRIVATE KEY", StringComparison.Ordinal)
        );
    }

    [Fact]
    public void Inf_InBothLayouts_SaysTheSameKeepsOdxAndLeavesBypassIoOff()
    {
        string inf = File.ReadAllText(InPackage("ioflow.inf"));
        string[] Section(string name) =>
            Values(
                Regex.Match(inf, $@"(?m)^\[{Regex.Escape(name)}\]\n(.+\n)+").Value,
                @"(?m)^([^;\[\n][^;\n]*?) *(;.*)?$"
            );

        string[] earlier = Section("Earlier.Registry");
        Assert.Equal(
            earlier,
            Section("Current.Registry").Select(line => line.Replace("\"Parameters\"", "").Replace(@"Parameters\", ""))
        );
        Assert.All(
            Section("Current.Registry"),
            line => Assert.StartsWith("HKR,\"Parameters", line, StringComparison.Ordinal)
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
        Assert.All(
            Values(inf, @"(?:CopyFiles|DelFiles|AddReg|AddService) *= (?:ioflow,,)?(\S+)"),
            name => Assert.NotEmpty(Section(name))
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

    private Task<string> InspectAsync(string option) => Lab.RunAsync("llvm-readobj", option, Driver);
}
