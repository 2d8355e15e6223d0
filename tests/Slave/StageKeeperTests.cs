using IOFlow.Protocol.Control;
using IOFlow.Protocol.Wire;
using IOFlow.Slave;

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
