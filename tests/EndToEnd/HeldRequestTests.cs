using IOFlow.Lab;
using IOFlow.Protocol.Admin;

namespace IOFlow.Tests.EndToEnd;

/// <summary>At 1 IOPS, a request of 1 MB leaves the next one held until the hold limit.</summary>
[Trait("Lane", "1")]
public sealed class HeldRequestTests : LabTest
{
    [Fact]
    public async Task HeldRead_CallerGetsASignalAndThenIsKilled_SurvivesTheOneAndIsCancelledByTheOther()
    {
        await Lab.UpAsync(Ceiling("1 IOPS"), Lab.Folder("disk"));
        Child reader = StartAs(1, "dd", $"if={Up}/disk0.vhdx", "of=/dev/null", "bs=1M", "iflag=direct");
        await FlowAsync("vm1", flow => flow.Stages[0].HeldNow == 1);

        reader.Send(Signal.User1);
        await Task.Delay(1500);
        Assert.Equal(0, (await FlowAsync("vm1", _ => true)).Stages[0].Cancelled);
        await reader.StopAsync(Signal.Kill);

        Assert.True(
            (await FlowAsync("vm1", flow => flow.Stages[0].HeldNow == 0)).Stages[0]
                is { Cancelled: 1, ForcedReleases: 0 }
        );
    }

    [Fact]
    public async Task HeldAsynchronousIo_CallerIsKilled_IsCancelled()
    {
        await Lab.UpAsync(Ceiling("1 IOPS"), Lab.Folder("disk"));
        Child load = StartAs(
            1,
            "fio",
            "--thread",
            "--name=vm1",
            $"--filename={Up}/disk0.vhdx",
            "--ioengine=libaio",
            "--direct=1",
            "--bs=1m",
            "--iodepth=8"
        );
        await FlowAsync("vm1", flow => flow.Stages[0].HeldNow >= 7);
        await Task.Delay(500);

        await load.StopAsync(Signal.Kill);

        Assert.True(
            (await FlowAsync("vm1", flow => flow.Stages[0].HeldNow == 0)).Stages[0]
                is { Cancelled: >= 7, ForcedReleases: 0 }
        );
    }

    [Fact]
    public async Task RequestHeldAtTheServer_CallerOnAHostIsKilled_IsCancelledThere()
    {
        await Lab.TwoHostsAsync(await Lab.SlowDiskAsync("disk", 200, 100));
        await Lab.ApplyAsync(Deployment.Policy("policies: [{name: last, match: {vms: vm1}, priority: low}]"));
        Lab.StartFio(new FioJob(2, Lab.PathOf("host2"), 128));
        await FlowAsync("vm2", flow => flow.Iops > 0);
        Child reader = StartAs(1, "dd", $"if={Lab.PathOf("host1")}/disk0.vhdx", "of=/dev/null", "bs=4k");
        await FlowAsync("vm1", flow => flow.Stages is [_, { HeldNow: 1 }]);

        await reader.StopAsync(Signal.Kill);

        Assert.True(
            (await FlowAsync("vm1", flow => flow.Stages[1].HeldNow == 0)).Stages[1]
                is { Cancelled: 1, ForcedReleases: 0 }
        );
    }

    [Fact]
    public async Task FullQueue_OfThousandsOfWrites_DelaysNoMetadataAndNoOtherVmAndEndsAtTheHoldLimit()
    {
        await Lab.UpAsync(Ceiling("1 IOPS"), Lab.Folder("disk"));
        Task<FioResult[]> flood = Lab.FioAsync(1, 0, new FioJob(1, Up, 4000, "rw=randwrite"));
        await FlowAsync("vm1", flow => flow.Stages[0] is { HeldNow: > 3900, QueuePastSize: true });

        await StartAs(
                1,
                "sh",
                "-c",
                $"exec 3<{Up}/disk0.vhdx && stat {Up}/disk0.vhdx && exec 3<&- && ls -l {Up} && touch {Up}/new"
            )
            .SucceedAsync();
        await StartAs(2, "dd", $"if={Up}/disk0.vhdx", $"of={Up}/disk1.vhdx", "bs=64k", "conv=fsync").SucceedAsync();

        // All of that is over before the hold limit has released anything.
        Assert.False(flood.IsCompleted);
        Assert.True(Directory.GetDirectories($"/proc/{Lab.StageProcesses()[Up]}/task").Length < 50);
        Assert.InRange((await flood)[0].LongestMs, 9000, 20000);
        Flow flow = await FlowAsync("vm1", flow => flow.Stages[0].ForcedReleases > 3900);
        Assert.Equal("CeilingExceeded", flow.Status);
    }

    [Fact]
    public async Task HeldSynchronousAppend_OnAFile_DelaysNobodysOpenStatOrRead()
    {
        await Lab.UpAsync(Ceiling("1 IOPS"), Lab.Folder("disk"));
        StartAs(1, "dd", "if=/dev/zero", $"of={Up}/log", "bs=1M", "count=9");
        await FlowAsync("vm1", flow => flow.Stages[0].HeldNow == 1);

        await StartAs(2, "sh", "-c", $"stat {Up}/log && cksum {Up}/log && ls -l {Up} && touch {Up}/new").SucceedAsync();

        Assert.InRange(new FileInfo(Lab.PathOf("disk/log")).Length, 1 << 20, 2 << 20);
        Assert.Equal(0, await Lab.ForcedReleasesAsync());
    }

    [Fact]
    public async Task Fsync_BehindHeldAsynchronousWrites_ReturnsOnlyAfterThem()
    {
        await Lab.UpAsync(Ceiling("20 IOPS"), Lab.Folder("disk"));
        Task<FioResult[]> writes = Lab.FioAsync(
            0,
            0,
            new FioJob(1, Up, 64, "rw=write size=256k time_based=0 buffer_pattern=0x5a")
        );
        await FlowAsync("vm1", flow => flow.Stages[0].HeldNow > 0);

        await StartAs(2, "sync", $"{Up}/disk0.vhdx").SucceedAsync();

        Assert.Equal(
            -1,
            (await File.ReadAllBytesAsync(Lab.PathOf("disk/disk0.vhdx")))
                .AsSpan(0, 256 << 10)
                .IndexOfAnyExcept((byte)0x5a)
        );
        await writes;
    }

    [Fact]
    public async Task HeldCreate_InAFolder_DoesNotLockItForOthers()
    {
        await Lab.UpAsync(
            Deployment.Policy("policies: [{name: opens, match: {vms: vm1, operations: create}, max: 1 IOPS}]"),
            Lab.Folder("disk")
        );
        Child maker = StartAs(1, "sh", "-c", $"for i in $(seq 600); do : > {Up}/a$i; done");
        await FlowAsync("vm1", flow => flow.Stages[0].HeldNow == 1);

        await StartAs(2, "sh", "-c", $"for i in $(seq 100); do : > {Up}/b$i; done").SucceedAsync();

        Assert.False(maker.Exited.IsCompleted);
        Assert.InRange(Directory.GetFiles(Lab.PathOf("disk"), "a*").Length, 1, 30);
    }

    [Fact]
    public async Task Up_InterruptedWithWritesHeld_DrainsThemAndUnmounts()
    {
        Child up = await Lab.UpAsync(Ceiling("1 IOPS"), Lab.Folder("disk"));
        Child writer = StartAs(1, "dd", $"if={Lab.PathOf("disk")}/disk0.vhdx", $"of={Up}/copy", "bs=1M");
        await FlowAsync("vm1", flow => flow.Stages[0].HeldNow == 1);

        Assert.Equal(0, await up.StopAsync(Signal.Interrupt));

        await writer.SucceedAsync();
        Assert.Equal(
            await File.ReadAllBytesAsync(Lab.PathOf("disk/disk0.vhdx")),
            await File.ReadAllBytesAsync(Lab.PathOf("disk/copy"))
        );
        Assert.Empty(Lab.Mounts());
        Assert.Empty(Lab.StageProcesses());
        Assert.Equal("", up.Errors);
    }
}
