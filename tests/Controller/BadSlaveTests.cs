using Grpc.Core;
using IOFlow.Controller.Api;
using IOFlow.Lab;
using IOFlow.Protocol;
using IOFlow.Protocol.Admin;
using IOFlow.Protocol.Control;
using Microsoft.Extensions.Time.Testing;

namespace IOFlow.Tests.Controller;

/// <summary>Slaves that the test plays, over real gRPC.</summary>
public sealed class BadSlaveTests : ServedTest
{
    [Fact]
    public async Task Host_SpeakingForAnotherOrForItsShares_IsRefused()
    {
        (string liar, _) = (Join("hv1"), Join("fs1"));
        Registration server = new(Client("hv1")) { Role = Role.Server };
        server.Devices[0].Share = @"\\FS1.contoso.com\vms";

        await RefusalAsync(StatusCode.PermissionDenied, async () =>
            await NextBatchAsync(await AttachAsync(Client("fs1"), liar))
        );
        await RefusalAsync(StatusCode.PermissionDenied, async () =>
            await NextBatchAsync(await AttachAsync(server, liar))
        );

        Assert.Empty(Admin.GetStatus(new()).Stages);
    }

    [Fact]
    public async Task Host_Revoked_LosesItsOpenCall()
    {
        Task obeying = ObeyAsync(await AttachAsync(Client("hv1")));
        await UntilAsync(() => Admin.GetStatus(new()).Stages is [{ Status: "Ok" }]);

        Admin.RevokeToken(new() { Name = "host/hv1" });

        await Record.ExceptionAsync(() => obeying.WaitAsync(Deployment.Patience));
        Assert.True(obeying.IsCompleted);
        Assert.Equal("LostCommunication", Admin.GetStatus(new()).Stages[0].Status);
    }

    [Fact]
    public async Task Slave_ThatNeverReads_KeepsNoChangeFromTheOthers()
    {
        using var deaf = await AttachAsync(Client("deaf"));
        _ = ObeyAsync(await AttachAsync(Client("good")));
        await UntilAsync(() => Admin.GetStatus(new()).Stages.Count == 2);

        // Each batch is larger than HTTP/2's window.
        for (int change = 0; change < 8; change++)
        {
            IEnumerable<string> policies = Enumerable
                .Range(0, 1000)
                .Select(n => $"{{name: p{change}-{n}, match: {{files: ['{new string('x', 200)}{n}']}}, max: 9 IOPS}}");
            Apply($"policies: [{string.Join(',', policies)}]");
            await UntilAsync(() => Admin.GetStatus(new()).Stages is [{ Generation: 0 }, { Status: "Ok" }]);
        }
    }

    [Theory]
    [InlineData("flows")]
    [InlineData("devices")]
    [InlineData("slice")]
    [InlineData("printable")]
    public async Task Slave_PastALimit_IsToldWhich(string word)
    {
        StageMessage message = new() { Registration = Client("hv1") };
        message.Registration.Devices.AddRange(
            Enumerable.Range(1, word == "devices" ? SlaveLimits.Devices : 0).Select(id => new Device { Id = (uint)id })
        );
        message.Registration.Stage += word == "printable" ? "\0" : "";
        message.Registration.Slices.AddRange(
            word == "slice"
                ?
                [
                    new()
                    {
                        Buckets =
                        {
                            new Bucket
                            {
                                Rates = new() { Bytes = double.NaN },
                                Resting = new(),
                            },
                        },
                    },
                ]
                : []
        );
        if (word == "flows")
        {
            message.Report = new()
            {
                Flows =
                {
                    Enumerable.Range(0, SlaveLimits.Flows + 1).Select(id => new FlowCounters { Id = (ulong)id }),
                },
            };
        }

        using var call = await AttachAsync(Client("hv1"));
        await call.RequestStream.WriteAsync(message);

        RpcException refusal = await RefusalAsync(StatusCode.InvalidArgument, async () =>
        {
            while (true)
            {
                await NextBatchAsync(call);
            }
        });
        Assert.Contains(word, refusal.Status.Detail);
    }

    [Fact]
    public void Allowance_OfAHostThatFloods_HoldsItToAQuarterOfTheTimeAndNoOther()
    {
        FakeTimeProvider time = new();
        HostAllowances allowances = new(time);
        (DateTimeOffset start, TimeSpan each) = (time.GetUtcNow(), TimeSpan.FromMilliseconds(100));

        for (int message = 0; message < 1025; message++)
        {
            time.Advance(each);
            allowances.Charge("hv1", new() { Report = new() }, each);
            time.Advance(allowances.Debt("hv1"));
        }

        Assert.InRange((time.GetUtcNow() - start).TotalSeconds, 400, 401);
        allowances.Charge("hv2", new() { Report = new() }, taken: TimeSpan.FromMinutes(1));
        Assert.Equal(TimeSpan.Zero, allowances.Debt("hv2"));
        Assert.Equal(200, Enumerable.Range(0, 1000).Count(_ => allowances.MayRecord("hv1")));
    }

    [Theory]
    [InlineData(Feature.Latency, "policies: [{name: p, match: {}, latency: 10 ms}]")]
    [InlineData(Feature.DeviceTime, "policies: [{name: p, match: {}, min: 30%}]")]
    [InlineData(Feature.Routes, "policies: [{name: p, match: {}, route: scanner}]")]
    [InlineData(Feature.Observe, "mode: observe")]
    public async Task Apply_WhatAnOlderStageCannotEnforce_IsRefusedNamingTheHost(string feature, string lines)
    {
        Registration old = new(Client("hv-old")) { StageVersion = "0.0.9", Scanners = { "scanner" } };
        old.Features.Remove(feature);
        _ = ObeyAsync(await AttachAsync(old));
        await UntilAsync(() => Admin.GetStatus(new()).Stages is [{ Status: "Ok", StageVersion: "0.0.9" }]);

        ApplyReply refused = Apply(lines);

        Assert.False(refused.Accepted);
        Assert.Matches(
            $"^hv-old cannot enforce .* '{feature}' .stage 0.0.9",
            Assert.Single(refused.Problems, problem => !problem.Warning).Message
        );
        Assert.True(Apply("policies: [{name: p, match: {}, max: 9 IOPS}]").Accepted);
    }
}
