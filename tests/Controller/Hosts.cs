using IOFlow.Controller.Stages;
using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;
using IOFlow.Protocol;
using IOFlow.Protocol.Control;
using IOFlow.Slave;

namespace IOFlow.Tests.Controller;

/// <summary>Client stages in front of a NAS on a virtual clock, under one controller after another.</summary>
internal sealed class Hosts(string lines)
{
    private readonly PolicySet _policies = Sample.Applied(lines);
    private readonly List<Host> _hosts = [];
    private ulong _epoch;

    public Fleet Fleet { get; private set; } = null!;

    public TimeSpan Now { get; private set; } = TimeSpan.FromSeconds(100);

    public Plan Plan => Fleet.CurrentPlan(Sample.Now);

    /// <summary>It knows the hosts from its store, and none has called yet.</summary>
    public Hosts StartController()
    {
        Fleet = new Fleet(++_epoch, 1, _policies);
        _hosts.ForEach(host => host.Stage = Fleet.Register(host.Registration, send: null, Now));
        return this;
    }

    /// <param name="vms">The numbers of those that it says that it runs.</param>
    public Host Add(string name, params int[] vms)
    {
        Registration registration = new()
        {
            Host = name,
            Stage = "client",
            Role = Role.Client,
            Devices = { new Device { Share = "X" } },
            Features = { Feature.All },
            Inventory =
                vms.Length == 0
                    ? null
                    : new()
                    {
                        Vms =
                        {
                            vms.Select(vm => new HostedVm
                            {
                                Id = $"{Sample.VmId(vm)}",
                                Name = $"vm{vm}",
                                Running = true,
                            }),
                        },
                    },
        };
        _hosts.Add(new Host(registration));
        return Call(_hosts[^1]);
    }

    public Host Call(Host host)
    {
        host.Stage = Fleet.Register(
            new Registration(host.Registration) { Slices = { host.Cache.Slices } },
            host.Inbox.Enqueue,
            Now
        );
        host.Stage.Take(host.Report(Now, TimeSpan.Zero), Now);
        return host;
    }

    public ulong QueueOf(string policy) => Plan.PoliciesByQueue.First(queue => queue.Value.Name == policy).Key;

    /// <summary>Rounds of 50 ms, with the hosts that are in contact.</summary>
    public void Run(int rounds, Action? afterEach = null)
    {
        TimeSpan period = TimeSpan.FromMilliseconds(50);
        for (int round = 0; round < rounds; round++)
        {
            Now += period;
            Host[] heard = [.. _hosts.Where(host => host.Stage.IsConnected && !host.IsCutOff)];
            Array.ForEach(heard, host => host.Stage.Take(host.Report(Now, period), Now));
            (Plan plan, Allocation allocation, _) = Fleet.BeginRound(Sample.Now, Now);
            Fleet.FinishRound(plan, allocation, Now);
            foreach (Host host in heard)
            {
                while (host.Inbox.TryDequeue(out Batch? batch))
                {
                    host.Take(batch);
                    host.Stage.Take(new Acknowledgement { Sequence = batch.Sequence }, Now);
                }
            }

            afterEach?.Invoke();
        }
    }

    internal sealed class Host(Registration registration)
    {
        private readonly List<FlowCounters> _flows = [];
        private readonly Dictionary<ulong, double> _slices = [];

        public Registration Registration => registration;

        public Stage Stage { get; set; } = null!;

        public RuleCache Cache { get; } = new("", registration.Host);

        public Queue<Batch> Inbox { get; } = [];

        public Dictionary<ulong, double> Floors { get; } = [];

        public bool IsCutOff { get; set; }

        public double SliceOf(ulong bucket) => _slices.GetValueOrDefault(bucket);

        /// <summary>Flows that take all that they are given, and wait for more.</summary>
        public void Want(string identity, ulong queue, ulong bucket, int flows = 1, ulong? backstop = null) =>
            _flows.AddRange(
                Enumerable
                    .Range(_flows.Count + 1, flows)
                    .Select(id => new FlowCounters
                    {
                        Id = (ulong)id,
                        Vm = identity,
                        Queue = queue,
                        Held = 8,
                        BucketWaitNs = { [bucket] = 0, [backstop ?? bucket] = 0 },
                    })
            );

        public void Take(Batch batch)
        {
            Cache.Add(batch);
            batch
                .Devices.SelectMany(device => device.Buckets)
                .ToList()
                .ForEach(bucket => _slices[bucket.Id] = bucket.Rates.NormalizedIos);
            batch
                .Devices.SelectMany(device => device.Queues)
                .ToList()
                .ForEach(queue => Floors[queue.Id] = queue.FloorPerSecond);
        }

        public Report Report(TimeSpan now, TimeSpan since)
        {
            foreach (FlowCounters flow in _flows)
            {
                ulong bucket = flow.BucketWaitNs.Keys.First();
                flow.Reads =
                    flow.Released =
                    flow.NormalizedIos +=
                        (ulong)Math.Round(SliceOf(bucket) * since.TotalSeconds / _flows.Count);
                flow.BucketWaitNs[bucket] += (ulong)since.TotalNanoseconds;
                flow.WindowWaitNs += (ulong)since.TotalNanoseconds;
            }

            return new Report
            {
                TimeNs = (ulong)now.TotalNanoseconds,
                WithHistograms = true,
                Flows = { _flows.Select(flow => flow.Clone()) },
            };
        }
    }
}
