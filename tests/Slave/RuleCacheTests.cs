using IOFlow.Protocol.Control;
using IOFlow.Slave;

namespace IOFlow.Tests.Slave;

public sealed class RuleCacheTests : IDisposable
{
    private readonly DirectoryInfo _folder = Directory.CreateTempSubdirectory();
    private readonly RuleCache _cache;

    public RuleCacheTests()
    {
        _cache = new RuleCache(_folder.FullName, "/mnt/x");
        Add(
            new DeviceChanges
            {
                Settings = new DeviceSettings(),
                Rules =
                {
                    new Rule { Id = 1, Queue = 10 },
                    new Rule
                    {
                        Id = 2,
                        CapBucket = 20,
                        ExpiresUnixMs = Sample.Now.ToUnixTimeMilliseconds(),
                    },
                },
                Queues =
                {
                    new Queue { Id = 10, Buckets = { 10 } },
                },
                Buckets = { Bucket(10, 500, 500), Bucket(20, 5, 5) },
            }
        );
        _cache.Save();
    }

    [Fact]
    public void Load_AfterChanges_GivesTheirSumWithRestingSlices()
    {
        Add(new DeviceChanges { RemovedRules = { 2 }, Buckets = { Bucket(10, 990, 500) } });
        _cache.Save();

        RuleCache loaded = new(_folder.FullName, "/mnt/x");
        loaded.Load();

        Assert.True(
            loaded.Everything()
                is
            {
                Epoch: 3,
                Replace: true,
                Devices: [{ Rules: [{ Id: 1 }], Buckets: [{ Id: 10, Rates.NormalizedIos: 500 }] }]
            }
        );
    }

    [Fact]
    public void Due_WithoutTheController_EndsOnlyTheMarksThatAnswerCongestion()
    {
        Mark mark = new() { Dscp = 46 };
        Add(
            new DeviceChanges
            {
                Rules =
                {
                    new Rule { Id = 3, Queue = 11 },
                },
                Queues =
                {
                    new Queue { Id = 10, Mark = mark },
                    new Queue
                    {
                        Id = 11,
                        Mark = mark,
                        MarkIsLive = true,
                    },
                },
            }
        );

        Assert.True(_cache.Due(Sample.Now, rest: true) is [{ Queues: [{ Id: 11, Mark: null }] }]);
        Assert.Equal([mark, null], _cache.Everything().Devices[0].Queues.Select(queue => queue.Mark));
    }

    [Fact]
    public void Due_WithoutTheController_ExpiresCapsAndRestsSlices()
    {
        Add(new DeviceChanges { Buckets = { Bucket(10, 990, 500) } });

        Assert.False(_cache.IsDirty);
        Assert.Empty(_cache.Due(Sample.Now.AddSeconds(-1), rest: false));
        Assert.True(
            _cache.Due(Sample.Now, rest: true)
                is [{ RemovedRules: [2], Buckets: [{ Id: 10, Rates.NormalizedIos: 500 }] }]
        );
    }

    [Fact]
    public void Due_WithoutTheController_PutsThePlannedWindowBackOnce()
    {
        Add(new DeviceChanges { LiveSettings = new DeviceSettings { WindowNs = 1 } });

        Assert.False(_cache.IsDirty);
        Assert.Empty(_cache.Due(Sample.Now.AddSeconds(-1), rest: false));
        DeviceChanges due = Assert.Single(_cache.Due(Sample.Now.AddSeconds(-1), rest: true));
        Assert.Equal(0UL, due.Settings.WindowNs);
        Add(due);
        Assert.Empty(_cache.Due(Sample.Now.AddSeconds(-1), rest: true));
    }

    [Fact]
    public void Load_CutShortOrWithAnyBitFlipped_ThrowsAndTakesNothingFromIt()
    {
        byte[] whole = File.ReadAllBytes(_cache.FilePath);
        for (int at = 0; at < whole.Length; at++)
        {
            foreach (
                byte[] damaged in (byte[][])
                    [whole[..at], [.. whole[..at], (byte)(whole[at] ^ (1 << (at % 8))), .. whole[(at + 1)..]]]
            )
            {
                File.WriteAllBytes(_cache.FilePath, damaged);
                RuleCache loaded = new(_folder.FullName, "/mnt/x");

                Assert.ThrowsAny<IOException>(loaded.Load);
                Assert.Empty(loaded.Everything().Devices);
            }
        }
    }

    [Fact]
    public void Due_AfterTheSlaveRestarted_RestsTheSlicesThatItsStageStillHas()
    {
        RuleCache loaded = new(_folder.FullName, "/mnt/x");
        loaded.Load();

        DeviceChanges due = Assert.Single(loaded.Due(Sample.Now.AddSeconds(-1), rest: true));
        loaded.Add(new Batch { Devices = { due } });

        Assert.Equal([500, 5], due.Buckets.Select(bucket => bucket.Rates.NormalizedIos));
        Assert.Empty(loaded.Due(Sample.Now.AddSeconds(-1), rest: true));
    }

    public void Dispose() => _folder.Delete(recursive: true);

    private static Bucket Bucket(ulong id, double iops, double resting) =>
        new()
        {
            Id = id,
            Rates = new() { NormalizedIos = iops },
            Resting = new() { NormalizedIos = resting },
        };

    private void Add(DeviceChanges changes) => _cache.Add(new Batch { Epoch = 3, Devices = { changes } });
}
