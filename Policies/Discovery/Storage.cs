using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;

namespace IOFlow.Policies.Discovery;

/// <summary>A device, and the shares that compete for it. They all have its capacity, calibration and threshold.</summary>
public sealed record StorageDevice(string Name, IReadOnlyList<Share> Shares);

/// <summary>Which device each share is on, and which machines serve it.</summary>
public sealed class Storage
{
    private static readonly StringComparer Names = StringComparer.OrdinalIgnoreCase;

    private readonly Dictionary<string, (Share Share, StorageDevice Device)> _byShare = new(Names);
    private readonly Dictionary<string, string[]> _servers = new(Names);

    /// <param name="shares">Each once, as declared or found, and with no calibration yet.</param>
    /// <param name="sites">By the name of their share.</param>
    internal Storage(IReadOnlyList<Share> shares, ILookup<string, Site> sites, Census census, int normalizationBytes)
    {
        Dictionary<Share, DeclaredDevice?> declared = shares.ToDictionary(
            share => share,
            share => census.Topology.Devices.FirstOrDefault(device => device.Holds(share))
        );
        Site[] ServerSites(Share share) => [.. sites[share.Name].Where(site => site.Role == SiteRole.Server)];

        // A share with a capacity or a threshold of its own is declared to be a device.
        string? VolumeOf(Share share) =>
            share is { Capacity.IsZero: true, Threshold: null } && ServerSites(share) is [{ Volume.Length: > 0 } site]
                ? $"{site.Host} {site.Volume}"
                : null;
        Devices =
        [
            .. from share in shares
            group share by (
                Declared: declared[share],
                Volume: declared[share] is null ? VolumeOf(share) : null,
                Alone: declared[share] is null && VolumeOf(share) is null ? share.Name : null
            ) into alike
            let name = alike.Key.Declared?.Name ?? (alike.Count() > 1 ? alike.Key.Volume! : alike.First().Name)
            select Join(name, [.. alike], alike.Key.Declared, census, normalizationBytes),
        ];
        foreach (
            (Share share, StorageDevice device) in Devices.SelectMany(device =>
                device.Shares.Select(share => (share, device))
            )
        )
        {
            _byShare[share.Name] = (share, device);
        }

        foreach (Share share in shares)
        {
            string? named = declared[share]?.Server ?? UncPath.Parse(share.Path ?? share.Name)?.Server;
            _servers[share.Name] =
                ServerSites(share) is [_, ..] found ? [.. found.Select(site => site.Host).Distinct()]
                : named is null ? []
                : [named];
        }
    }

    public IReadOnlyList<StorageDevice> Devices { get; }

    /// <summary>With its device's figures.</summary>
    public Share this[string share] => _byShare[share].Share;

    public StorageDevice DeviceOf(Share share) => _byShare[share.Name].Device;

    /// <summary>Those with a server stage for it; or else the one that the topology file or its path names, if any.</summary>
    public IReadOnlyList<string> ServersOf(Share share) => _servers[share.Name];

    // Each share alone can use the whole device, so the largest of their capacities is the device's.
    private static StorageDevice Join(
        string name,
        Share[] shares,
        DeclaredDevice? declared,
        Census census,
        int normalizationBytes
    )
    {
        Rates capacity = declared is { Capacity.IsZero: false }
            ? declared.Capacity
            : Rates.From(currency => shares.Max(share => share.Capacity[currency]));
        TimeSpan? threshold = declared?.Threshold ?? shares.Min(share => share.Threshold);
        Calibration? calibration = shares
            .Select(share => census.Calibrations.GetValueOrDefault(share.Name))
            .FirstOrDefault(result => result is not null);
        return new StorageDevice(
            name,
            [
                .. shares
                    .Select(share => share with { Capacity = capacity, Threshold = threshold })
                    .Select(share => calibration?.ApplyTo(share, normalizationBytes) ?? share),
            ]
        );
    }
}
