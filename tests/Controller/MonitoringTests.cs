using System.Net;
using IOFlow.Controller.Monitoring;
using IOFlow.Controller.Stages;
using IOFlow.Controller.Store;
using IOFlow.Policies.Language;
using IOFlow.Protocol.Admin;
using Microsoft.Extensions.DependencyInjection;

namespace IOFlow.Tests.Controller;

public sealed class MonitoringTests : BusyFleetTest
{
    private static readonly Condition[] Lost = [new(AlertKind.LostCommunication, "hv1:client", "")];

    [Fact]
    public async Task Metrics_OfMoreVmsAndPoliciesThanTheirLimits_AreBoundedAndAddUp()
    {
        await StartFleetAsync(vms: 100, idlePolicies: 600);
        using HttpClient client = new() { BaseAddress = Service.Access!.Addresses[0] };
        client.DefaultRequestHeaders.Authorization = new("Bearer", TokenOf("reader", "prometheus"));

        string[] lines = (await client.GetStringAsync("metrics")).Split('\n');

        Assert.Empty(
            new[]
            {
                "ioflow_total_iops 2990",
                "ioflow_total_flows 100",
                "ioflow_policy_iops{policy=\"\"} 990",
                "ioflow_policy_bytes_per_second{policy=\"tenant\"} 16384000",
                "ioflow_policy_floor_normalized_iops{policy=\"tenant\"} 1000",
                "ioflow_policy_latency_seconds{policy=\"leaf\",segment=\"held\"} 0.004",
                "ioflow_policy_latency_seconds{policy=\"leaf\",segment=\"network\"} 0.002",
                "ioflow_policy_latency_seconds{policy=\"leaf\",segment=\"device\"} 0.004",
                $"ioflow_vm_iops{{vm=\"{Loudest.Replace("\"", "\\\"")}\"}} 2000",
                "ioflow_share_reserved_ratio{share=\"X\"} 0.005",
                "ioflow_alerts{kind=\"LostCommunication\",event_id=\"101\"} 0",
            }.Except(lines)
        );
        int Series(string name) =>
            lines.Count(line => line.StartsWith($"ioflow_{name}_iops", StringComparison.Ordinal));
        Assert.Equal((Exposition.MostVms, Exposition.MostPolicies + 1), (Series("vm"), Series("policy")));
    }

    [Fact]
    public async Task Health_WithTheDatabaseGone_IsLiveButNotReady()
    {
        using HttpClient client = new() { BaseAddress = Service.Access!.Addresses[0] };
        Assert.Equal("Healthy\n", await client.GetStringAsync("health/ready"));

        Service.Services.GetRequiredService<ControllerStore>().Close();

        Assert.Equal(HttpStatusCode.ServiceUnavailable, (await client.GetAsync("health/ready")).StatusCode);
        Assert.Equal("Healthy\n", await client.GetStringAsync("health/live"));
    }

    [Fact]
    public void Alert_OfAConditionThatFlaps_IsRaisedOnceAndClearedOnce()
    {
        Hysteresis alerts = new([]);

        // It holds for 10 s, then for 20 s, and then for 1 s in every 20.
        static bool Holds(int second) => second is < 10 or (>= 20 and < 40) || (second <= 200 && second % 20 == 0);
        IEnumerable<string> news =
            from second in Enumerable.Range(0, 300)
            from alert in alerts.Observe(Holds(second) ? Lost : [], TimeSpan.FromSeconds(second), Sample.Now)
            select $"{second} {alert.EventId} {alert.State} {alerts.Active.Count}";

        Assert.Equal(["35 101 Raised 1", "230 101 Cleared 0"], news);
    }

    [Fact]
    public void Alert_RaisedByTheLastController_IsClearedButNotRaisedAgain()
    {
        Alert raised = new()
        {
            EventId = 101,
            Subject = "hv1:client",
            State = "Raised",
        };
        Hysteresis alerts = new([
            raised,
            new(raised) { Subject = "hv2:client", State = "Cleared" },
            new(raised) { Subject = "hv2:client" },
        ]);

        Assert.All([1, 20, 40], second => Assert.Empty(alerts.Observe(Lost, TimeSpan.FromSeconds(second), Sample.Now)));

        Assert.True(
            alerts.Observe([], TimeSpan.FromSeconds(70), Sample.Now) is [{ State: "Cleared", Subject: "hv1:client" }]
        );
    }

    [Fact]
    public void Conditions_FollowDemandVmsAndContact_AndNoneComesOfAnIdleFloor()
    {
        Hosts hosts = new Hosts(
            "shares: {X: {capacity: 1000 IOPS}}\npolicies: [{name: each, match: {vms: ['vm*']}, per: vm, min: 400 IOPS}]"
        ).StartController();
        string Conditions() =>
            string.Join(
                ' ',
                new Snapshot(hosts.Fleet, hosts.Plan, hosts.Now).Conditions.Select(each =>
                    $"{(int)each.Kind}:{each.Subject}"
                )
            );
        Hosts.Host host = hosts.Add("hv1", 1, 2);
        hosts.Run(5);
        Assert.Equal("", Conditions());

        host.Want(
            Identity.OfVm(Sample.VmId(1)),
            hosts
                .Plan.Sites.Values.Single()
                .Rules.Values.First(rule => rule.Vm == Identity.OfVm(Sample.VmId(1)))
                .Target,
            bucket: 0
        );
        hosts.Run(5);
        Assert.Equal("110:each", Conditions());

        hosts.Add("hv2", 3);
        host.IsCutOff = true;
        hosts.Run((int)(Stage.SilenceLimit.TotalMilliseconds / 50) + 1);
        Assert.Equal("101:hv1:client 120:X", Conditions());
    }
}
