using IOFlow.Protocol.Control;
using IOFlow.Protocol.Wire;
using IOFlow.Slave;
using Microsoft.Extensions.Time.Testing;

namespace IOFlow.Tests.Slave;

public sealed class StageKeeperTests : IDisposable
{
    private readonly FakeDriverStage _stage = new(Role.Server);
    private readonly StageKeeper _keeper;

    public StageKeeperTests()
    {
        _keeper = new StageKeeper(
            _stage,
            _ => null,
            new RuleCache("", "server"),
            TimeProvider.System,
            new RecordedLog()
        );
        _stage.SetDevice(1, "a");
        _stage.SetDevice(2, "b");
    }

    [Fact]
    public async Task Apply_DeviceGoneUnnoticed_GivesTheOthersTheirRules()
    {
        await _keeper.StartAsync(default);
        _stage.SetDevice(2, null);

        Assert.Equal("", await ApplyAsync(generation: 1, 1, 2));
        Assert.Equal([("vm", "hv*")], _stage.RulesAt(1));
    }

    [Fact]
    public async Task Apply_ReplacingBatchThatLacksAPresentDevice_LeavesItItsRules()
    {
        await _keeper.StartAsync(default);
        await ApplyAsync(generation: 1, 1, 2);

        await ApplyAsync(generation: 1, 1);

        Assert.Single(_stage.RulesAt(2));
    }

    [Fact]
    public async Task Refresh_DeviceReturnsAfterThePolicySetChanged_GetsNoOldRules()
    {
        await _keeper.StartAsync(default);
        await ApplyAsync(generation: 1, 1, 2);
        _stage.SetDevice(2, null);
        await ApplyAsync(generation: 2, 1);

        _stage.SetDevice(2, "b");
        await _keeper.RefreshAsync(devicesChanged: true, default);

        Assert.Empty(_stage.RulesAt(2));
    }

    [Fact]
    public async Task Save_RestingSlicesThatKeepMoving_WaitsTwoSecondsButNotForRulesOrAtTheEnd()
    {
        DirectoryInfo folder = Directory.CreateTempSubdirectory("ioflow-");
        (FakeTimeProvider time, RuleCache cache) = (new(), new(folder.FullName, "server"));
        using StageKeeper keeper = new(_stage, _ => null, cache, time, new RecordedLog());
        async Task<bool> IsSavedAsync(uint generation, double resting, bool isLast = false)
        {
            BucketRates rates = new() { NormalizedIos = resting };
            DeviceChanges changes = new()
            {
                Device = 1,
                Buckets =
                {
                    new Bucket
                    {
                        Id = 1,
                        Rates = rates,
                        Resting = rates,
                    },
                },
            };
            cache.Add(new Batch { Generation = generation, Devices = { changes } });
            await keeper.SaveAsync(isLast);
            return !cache.IsDirty;
        }

        Assert.True(await IsSavedAsync(generation: 1, 100));
        Assert.False(await IsSavedAsync(generation: 1, 200));
        time.Advance(TimeSpan.FromSeconds(2));
        Assert.True(await IsSavedAsync(generation: 1, 200));
        Assert.True(await IsSavedAsync(generation: 2, 300));
        Assert.True(await IsSavedAsync(generation: 2, 400, isLast: true));
        folder.Delete(recursive: true);
    }

    [Fact]
    public void Reply_FlowsOfOlderAndNewerStages_HaveAHostOnlyIfGiven()
    {
        StageReply reply = new(
            FakeDriverStage.Message(
                FakeDriverStage.Flow(1, "a"),
                [.. FakeDriverStage.Flow(2, "b"), "HV1"],
                [68, new byte[24], (byte)12, new byte[88], 9UL]
            )
        );

        Assert.Equal(["", "HV1"], reply.Report.Flows.Select(flow => flow.Host));
        Assert.Equal(9UL, reply.Report.Bypassed["offload"]);
    }

    public void Dispose()
    {
        _keeper.Dispose();
        _stage.Dispose();
    }

    private Task<string> ApplyAsync(uint generation, params uint[] devices) =>
        _keeper.ApplyAsync(
            new Batch
            {
                Epoch = 1,
                Replace = true,
                Generation = generation,
                Devices =
                {
                    devices.Select(device => new DeviceChanges
                    {
                        Device = device,
                        Rules =
                        {
                            new Rule
                            {
                                Id = 1,
                                Queue = 1,
                                Vm = "vm",
                                Host = "hv*",
                            },
                        },
                    }),
                },
            },
            default
        );
}
