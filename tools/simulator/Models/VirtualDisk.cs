using IOFlow.Simulator.Results;

namespace IOFlow.Simulator.Models;

/// <summary>A VM's disk: a file on a share.</summary>
/// <param name="Identity">The VM, as stages know it.</param>
internal sealed record VirtualDisk(
    int Number,
    string Identity,
    string Share,
    string File,
    Device Device,
    GroupMeter Meter
)
{
    /// <summary>Where its requests go now.</summary>
    public Route? Route { get; set; }
}
