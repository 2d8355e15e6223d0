using IOFlow.Controller.Stages;
using IOFlow.Protocol.Control;

namespace IOFlow.Tests.Controller;

/// <summary>A ceiling that moves between a client and a server stage, which take their batches when the test says.</summary>
public sealed class HandoverTests
{
    private readonly Dictionary<Role, (Stage Stage, Queue<Batch> Batches)> _stages = [];
    private readonly Dictionary<Role, Queue> _queues = [];
    private Fleet _fleet = null!;
    private TimeSpan _now;

    // Of a VM's IO from the host.
    private bool IsCharged =>
        _queues[Role.Client].Buckets.Count > 0 || _queues[Role.Server] is { Buckets.Count: > 0, AlwaysCharges: true };

    [Theory]
    [InlineData("auto", "server", Role.Client)]
    [InlineData("client", "server", Role.Client)]
    [InlineData("server", "auto", Role.Server)]
    [InlineData("server", "client", Role.Server)]
    public void Move_WhileTheReceivingStageIsSilentOrLost_NeverLeavesTheCeilingUncharged(
        string from,
        string to,
        Role giving
    )
    {
        Start(from);

        _fleet.SetPolicies(2, Sample.Applied(Policy(to), _fleet.Policies));
        for (int round = 0; round < 3; round++, _now += TimeSpan.FromMinutes(1))
        {
            Round(giving);
            Assert.True(IsCharged);
        }

        Round(Role.Client, Role.Server);
        Round(Role.Client, Role.Server);
        Assert.Equal(
            (to != "server", to == "server"),
            (_queues[Role.Client].Buckets.Count > 0, _queues[Role.Server].AlwaysCharges)
        );
    }

    private static string Policy(string where) =>
        $"policies: [{{name: p, match: {{}}, max: 100 IOPS, enforce: {where}}}]";

    private void Start(string where)
    {
        _fleet = new Fleet(epoch: 1, generation: 1, Sample.Applied(Policy(where)));
        foreach (Role role in new[] { Role.Client, Role.Server })
        {
            Queue<Batch> batches = [];
            Registration registration = new()
            {
                Host = $"{role}",
                Stage = "s",
                Role = role,
                Devices = { new Device { Share = "X" } },
            };
            _stages[role] = (_fleet.Register(registration, batches.Enqueue, _now), batches);
        }

        Round(Role.Client, Role.Server);
    }

    private void Round(params Role[] answering)
    {
        new Round(_fleet, Sample.Now, _now).Finish(_now);
        foreach (Role role in answering)
        {
            while (_stages[role].Batches.TryDequeue(out Batch? batch))
            {
                batch
                    .Devices.SelectMany(device => device.Queues)
                    .Where(queue => queue.Id != 0)
                    .ToList()
                    .ForEach(queue => _queues[role] = queue);
                _stages[role].Stage.Take(new Acknowledgement { Sequence = batch.Sequence }, _now);
            }
        }
    }
}
