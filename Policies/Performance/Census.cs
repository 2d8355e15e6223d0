using System.Collections.ObjectModel;
using System.Net;

namespace IOFlow.Policies.Performance;

/// <summary>What the slaves have found, against which the names in a policy set are resolved.</summary>
public sealed record Census
{
    /// <summary>By identity, for all that stages have seen. One with no account name stands for itself.</summary>
    public IReadOnlyDictionary<string, string> AccountNames { get; init; } = ReadOnlyDictionary<string, string>.Empty;

    /// <summary>The Hyper-V VMs' present names.</summary>
    public IReadOnlyDictionary<Guid, string> Vms { get; init; } = ReadOnlyDictionary<Guid, string>.Empty;

    /// <summary>Spells a VM's SID. Whoever plans often keeps them, since each plan needs them all.</summary>
    public Func<Guid, string> IdentityOf { get; init; } = Language.Identity.OfVm;

    /// <summary>Every host with a stage, and its IP addresses.</summary>
    public IReadOnlyDictionary<string, string[]> Hosts { get; init; } = ReadOnlyDictionary<string, string[]>.Empty;

    /// <summary>The devices that VMs have their disks on.</summary>
    public IReadOnlyList<(Guid Vm, string Host, string Location)> Disks { get; init; } = [];

    /// <summary>The disks that stages have seen in use, in upper case, for policies with <c>per: disk</c>.</summary>
    public IReadOnlyCollection<(string Identity, string Name)> DiskNames { get; init; } = [];

    /// <summary>By share.</summary>
    public IReadOnlyDictionary<string, Calibration> Calibrations { get; init; } =
        ReadOnlyDictionary<string, Calibration>.Empty;

    public Discovery.Topology Topology { get; init; } = Discovery.Topology.Empty;

    /// <summary>The ids of the top-level policies whose ceilings are on their way from one stage to the other.</summary>
    public IReadOnlySet<Guid> Moving { get; init; } = new HashSet<Guid>();

    public IReadOnlyDictionary<(string Host, string Stage), Routing.Scanners> Scanners { get; init; } =
        ReadOnlyDictionary<(string, string), Routing.Scanners>.Empty;

    /// <summary>By host, where its slave answers probes.</summary>
    public IReadOnlyDictionary<string, IPEndPoint> ProbeEndpoints { get; init; } =
        ReadOnlyDictionary<string, IPEndPoint>.Empty;

    public VmBindings Bindings { get; init; } = VmBindings.None;
}
