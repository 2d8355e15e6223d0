using System.IO.Hashing;
using System.Security.Cryptography;
using System.Text;
using Google.Protobuf;
using IOFlow.Protocol;
using IOFlow.Protocol.Control;

namespace IOFlow.Slave;

/// <summary>
/// The sum of the batches that a stage has taken, kept on disk as one <see cref="Batch"/> and its XXH64, so that a
/// restarted stage has its limits while the controller is away.
/// </summary>
internal sealed class RuleCache(string stateFolder, string stage)
{
    /// <summary>A client stage has a device for each share in use, so those that have gone must not pile up.</summary>
    private const int MostAbsentDevices = 256;

    private readonly Dictionary<uint, DeviceRules> _devices = [];
    private bool _hasNewRestingSlices;
    private uint _generation;
    private (ulong Epoch, ulong Sequence) _version;

    public string FilePath { get; } = Path.Combine(stateFolder, $"stage-{FileNameFor(stage)}.rules");

    /// <summary>Whether the file is behind. Slices that follow demand are not kept, so they don't count.</summary>
    public bool IsDirty => HasNewRules || _hasNewRestingSlices;

    /// <summary>Whether it is behind in more than its resting slices.</summary>
    public bool HasNewRules { get; private set; }

    public Peers Peers { get; private set; } = new();

    public uint Generation => _generation;

    /// <summary>The buckets of the devices on which a budget is divided by demand.</summary>
    public IEnumerable<DeviceChanges> Slices =>
        from device in _devices
        where ReportsActivity(device.Key)
        select new DeviceChanges { Device = device.Key, Buckets = { device.Value.Buckets } };

    /// <summary>What <see cref="FileNameFor"/> gave for each stage that has rules here.</summary>
    public static IEnumerable<string> KeysIn(string stateFolder) =>
        Directory
            .GetFiles(stateFolder, "stage-*.rules")
            .Select(path => Path.GetFileNameWithoutExtension(path)["stage-".Length..]);

    public static string FileNameFor(string stage) =>
        Convert.ToHexString(SHA256.HashData(Encoding.UTF8.GetBytes(stage)), 0, 12).ToLowerInvariant();

    public bool ReportsActivity(uint device) => _devices.GetValueOrDefault(device)?.Settings?.ReportActivity == true;

    /// <summary>Throws <see cref="IOException"/> if the file is damaged.</summary>
    public void Load()
    {
        if (File.Exists(FilePath))
        {
            byte[] content = File.ReadAllBytes(FilePath);
            int length = Math.Max(0, content.Length - sizeof(ulong));
            Add(
                content.AsSpan(length).SequenceEqual(XxHash64.Hash(content.AsSpan(0, length)))
                    ? Batch.Parser.ParseFrom(content, 0, length)
                    : throw new IOException("it is damaged")
            );
            (HasNewRules, _hasNewRestingSlices) = (false, false);
            _devices.Values.ToList().ForEach(device => device.MayHaveLiveSlices = true);
        }
    }

    public void Save()
    {
        byte[] batch = Everything().ToByteArray();
        StateFolder.Replace(FilePath, [.. batch, .. XxHash64.Hash(batch)]);
        (HasNewRules, _hasNewRestingSlices) = (false, false);
    }

    public void Add(Batch batch)
    {
        _version = (batch.Epoch, batch.Sequence);

        // A device that is not there now keeps its rules for its return, until the policy set changes.
        HashSet<uint> named = [.. batch.Devices.Select(changes => changes.Device)];
        bool outdated = batch.HasGeneration && batch.Generation != _generation;
        IEnumerable<uint> absent = _devices
            .Keys.Except(named)
            .Skip(
                outdated ? 0
                : batch.Replace ? MostAbsentDevices
                : int.MaxValue
            );
        absent.Concat(batch.Replace ? named : []).ToList().ForEach(id => _devices.Remove(id));
        HasNewRules |= outdated || (batch.Peers is not null && !batch.Peers.Equals(Peers));
        (_generation, Peers) = (outdated ? batch.Generation : _generation, batch.Peers ?? Peers);

        foreach (DeviceChanges changes in batch.Devices)
        {
            _devices.TryAdd(changes.Device, new DeviceRules());
            HasNewRules |= IsReplanned(changes);
            _hasNewRestingSlices |= _devices[changes.Device].Add(changes);
        }
    }

    /// <summary>All that a fresh stage needs, with resting slices.</summary>
    public Batch Everything() =>
        new()
        {
            Epoch = _version.Epoch,
            Sequence = _version.Sequence,
            Replace = true,
            Generation = _generation,
            Peers = Peers,
            Devices = { _devices.Select(device => device.Value.Everything(device.Key)) },
        };

    /// <summary>The changes that are due without the controller: expired caps go and, if asked, slices, windows and marks come to rest.</summary>
    public List<DeviceChanges> Due(DateTimeOffset now, bool rest) =>
        [
            .. _devices
                .Select(device => device.Value.Due(device.Key, now.ToUnixTimeMilliseconds(), rest))
                .Where(changes =>
                    changes.RemovedRules.Count + changes.Queues.Count + changes.Buckets.Count > 0
                    || changes.Settings is not null
                ),
        ];

    // Every batch that follows from a new plan brings the settings, changed or not.
    private static bool IsReplanned(DeviceChanges changes) =>
        changes.Settings is not null || changes.RemovedRules.Count > 0;

    private sealed class DeviceRules
    {
        private readonly Dictionary<ulong, Rule> _rules = [];
        private readonly Dictionary<ulong, Queue> _queues = [];
        private readonly Dictionary<ulong, Bucket> _buckets = [];
        private long _firstExpiry = long.MaxValue;
        private bool _hasLiveSettings;

        public DeviceSettings? Settings { get; private set; }

        public IEnumerable<Bucket> Buckets => _buckets.Values;

        /// <summary>The file has resting slices, but a stage that outlived the last slave has its live ones.</summary>
        public bool MayHaveLiveSlices { get; set; }

        /// <summary>Returns whether a resting slice has changed.</summary>
        public bool Add(DeviceChanges changes)
        {
            bool lasting = changes.Buckets.Any(bucket =>
                !bucket.Resting.Equals(_buckets.GetValueOrDefault(bucket.Id)?.Resting)
            );
            Settings = changes.Settings ?? Settings;
            MayHaveLiveSlices &= changes.Buckets.Count == 0;
            _hasLiveSettings = changes.LiveSettings is not null || (_hasLiveSettings && changes.Settings is null);
            changes.RemovedRules.ToList().ForEach(id => _rules.Remove(id));
            changes.Rules.ToList().ForEach(rule => _rules[rule.Id] = rule);
            changes.Queues.ToList().ForEach(queue => _queues[queue.Id] = queue);
            changes.Buckets.ToList().ForEach(bucket => _buckets[bucket.Id] = bucket);
            if (IsReplanned(changes))
            {
                DropUnused();
            }

            return lasting;
        }

        public DeviceChanges Everything(uint device) =>
            new()
            {
                Device = device,
                Settings = Settings,
                Rules = { _rules.Values },
                Queues = { _queues.Values.Select(AtRest) },
                Buckets = { _buckets.Values.Select(AtRest) },
            };

        public DeviceChanges Due(uint device, long now, bool rest) =>
            new()
            {
                Device = device,
                Settings = rest && _hasLiveSettings ? Settings : null,
                RemovedRules =
                {
                    now < _firstExpiry
                        ? []
                        : _rules
                            .Values.Where(rule => rule.ExpiresUnixMs != 0 && rule.ExpiresUnixMs <= now)
                            .Select(rule => rule.Id),
                },
                Queues = { rest ? _queues.Values.Where(queue => queue.MarkIsLive).Select(AtRest) : [] },
                Buckets =
                {
                    rest
                        ? _buckets
                            .Values.Where(bucket => MayHaveLiveSlices || !bucket.Rates.Equals(bucket.Resting))
                            .Select(AtRest)
                        : [],
                },
            };

        private static Queue AtRest(Queue queue) =>
            queue.MarkIsLive ? new Queue(queue) { Mark = null, MarkIsLive = false } : queue;

        private static Bucket AtRest(Bucket bucket) =>
            new()
            {
                Id = bucket.Id,
                Rates = bucket.Resting,
                Resting = bucket.Resting,
            };

        private void DropUnused()
        {
            HashSet<ulong> queues = [.. _rules.Values.Where(rule => rule.HasQueue).Select(rule => rule.Queue)];
            _queues.Keys.Except(queues).ToList().ForEach(id => _queues.Remove(id));
            IEnumerable<ulong> buckets = _rules
                .Values.Select(rule => rule.CapBucket)
                .Concat(_queues.Values.SelectMany(queue => queue.Buckets));
            _buckets.Keys.Except(buckets).ToList().ForEach(id => _buckets.Remove(id));
            _firstExpiry = _rules
                .Values.Select(rule => rule.ExpiresUnixMs)
                .Where(time => time != 0)
                .DefaultIfEmpty(long.MaxValue)
                .Min();
        }
    }
}
