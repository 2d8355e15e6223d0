using System.Text;
using IOFlow.Policies.Language;
using IOFlow.Protocol.Control;

namespace IOFlow.Slave.Minifilter;

/// <summary>What each role of the driver is told: the places to govern, the hosts to trust, and whose disk is whose.</summary>
internal static class Directories
{
    // The driver refuses a whole directory for one entry past its limits.
    private const int MostPlaces = 256;
    private const int NameBytes = 1024;
    private const int TextBytes = 4096;

    private static readonly StringComparer Names = StringComparer.OrdinalIgnoreCase;

    public static StageDirectory Compose(Role role, string host, Survey survey, Peers peers, out int placesLeftOut)
    {
        (IEnumerable<Place> places, IEnumerable<VmDisk> disks) = role switch
        {
            Role.Client => (RemotePlaces(survey), OwnDisks(survey, path => UncPath.Parse(path)?.ToString())),
            Role.Server => (
                ServerPlaces(survey),
                OwnDisks(survey, survey.NtPaths.GetValueOrDefault).Concat(ServedDisks(host, survey, peers))
            ),
            _ => (LocalPlaces(survey, survey.Volumes, disksOnly: false), []),
        };
        Place[] wanted = [.. places.DistinctBy(place => place.Root, Names)];
        StageDirectory directory = new()
        {
            Places =
            {
                wanted.Where(place => Fits(place.Root, TextBytes) && Fits(place.Share, NameBytes)).Take(MostPlaces),
            },
            Hosts = { role == Role.Server ? peers.Hosts : [] },
            Disks =
            {
                // A file that several VMs use is none's.
                disks
                    .Where(disk => Fits(disk.Path, TextBytes))
                    .GroupBy(disk => disk.Path, Names)
                    .Where(file => file.All(disk => disk.VmSid == file.First().VmSid))
                    .Select(file => file.First()),
            },
        };
        int secondNames =
            role == Role.Server
                ? LocalPlaces(survey, survey.Shares, disksOnly: false)
                    .GroupBy(place => place.Root, Names)
                    .Sum(folder => folder.Count() - 1)
                : 0;
        placesLeftOut = wanted.Length - directory.Places.Count + secondNames;
        return directory;
    }

    /// <summary>The start of a share's or a volume's NT path, such as HarddiskVolume3; empty if it is not known.</summary>
    public static string VolumeOf(Survey survey, string location) =>
        survey
            .Shares.Concat(survey.Volumes)
            .Where(folder => folder.Name == location)
            .Select(folder => survey.NtPaths.GetValueOrDefault(folder.Path)?.Split('/').ElementAtOrDefault(2))
            .FirstOrDefault()
        ?? "";

    private static bool Fits(string text, int bytes) => Encoding.UTF8.GetByteCount(text) <= bytes;

    private static IEnumerable<Place> RemotePlaces(Survey survey) =>
        survey
            .Inventory.Vms.SelectMany(vm => vm.Disks)
            .Select(UncPath.Parse)
            .OfType<UncPath>()
            .Select(path => new Place
            {
                Root = path.Root,
                Share = path.Name,
                Location = path.Name,
            });

    // Shares come first, so that one at a volume's root is governed whole.
    private static IEnumerable<Place> ServerPlaces(Survey survey) =>
        LocalPlaces(survey, survey.Shares, disksOnly: false)
            .Concat(LocalPlaces(survey, survey.HasHyperV ? survey.Volumes : [], disksOnly: true));

    private static IEnumerable<Place> LocalPlaces(Survey survey, IEnumerable<LocalFolder> folders, bool disksOnly) =>
        from folder in folders
        where survey.NtPaths.ContainsKey(folder.Path)
        select new Place
        {
            Root = survey.NtPaths[folder.Path],
            Share = folder.Name,
            Location = folder.Name,
            DisksOnly = disksOnly,
        };

    private static IEnumerable<VmDisk> OwnDisks(Survey survey, Func<string, string?> translate) =>
        from vm in survey.Inventory.Vms
        from path in vm.Disks.Select(translate).OfType<string>()
        select new VmDisk { Path = path, VmSid = Identity.OfVm(Guid.Parse(vm.Id)) };

    /// <summary>Those of the controller's disks that are on this server's shares, under their local paths.</summary>
    private static IEnumerable<VmDisk> ServedDisks(string host, Survey survey, Peers peers)
    {
        ILookup<string?, string> roots = survey
            .Shares.Where(share => survey.NtPaths.ContainsKey(share.Path))
            .ToLookup(share => UncPath.Parse(share.Name)?.Canonical.Root, share => survey.NtPaths[share.Path], Names);
        return (
            from disk in peers.Disks
            let path = UncPath.Parse(disk.Path)
            where path is not null
            let named = survey.Inventory.Addresses.Contains(path.Server) ? path with { Server = host } : path
            from root in roots[named.Canonical.Root]
            select new VmDisk
            {
                Path = root + path.Rest,
                VmSid = disk.VmSid,
                Host = Names.Equals(disk.Host, host) ? "" : disk.Host,
            }
        );
    }
}
