using IOFlow.Policies.Language;
using IOFlow.Protocol;
using IOFlow.Protocol.Control;
using IOFlow.Simulator.Control;
using IOFlow.Simulator.Core;
using IOFlow.Simulator.Language;
using IOFlow.Simulator.Models;
using IOFlow.Simulator.Results;
using Device = IOFlow.Simulator.Models.Device;

namespace IOFlow.Simulator;

/// <summary>Builds a scenario's machines around the real core and control round, and runs them on one thread.</summary>
public sealed class Simulation : IDisposable
{
    /// <summary>Far from those that policy files declare.</summary>
    private const uint FirstUid = 4_000_000_000;

    private readonly Scenario _scenario;
    private readonly int _seed;
    private readonly VirtualClock _clock = new();
    private readonly NativeHeap _heap = new();
    private readonly RequestPool _requests;
    private readonly SimulatedController _controller;
    private readonly List<SimulatedSlave> _slaves = [];
    private readonly Dictionary<string, Device> _devices;
    private readonly Dictionary<string, GroupMeter> _meters;
    private readonly Dictionary<string, GroupMeter> _metersByIdentity = [];
    private readonly Dictionary<string, string> _vmNames = [];
    private readonly Dictionary<string, string> _hosts = [];
    private readonly Dictionary<(string Machine, Role Role), CoreStage> _stages = [];
    private readonly Fabric _fabric;
    private readonly SimulatedPaths _paths;
    private readonly Dictionary<string, Dictionary<string, VirtualDisk>> _disks = [];
    private readonly Dictionary<string, List<ILoad>> _loads = [];

    private Simulation(Scenario scenario, int seed)
    {
        (_scenario, _seed, _requests) = (scenario, seed, new RequestPool(_heap));
        _controller = new SimulatedController(_clock, new Dice(seed, "controller"));
        _devices = scenario.Devices.ToDictionary(
            device => device.Key,
            device => new Device(device.Value, _clock, new Dice(seed, $"device {device.Key}"))
        );
        _meters = scenario
            .Vms.Values.Select(vm => vm.Group)
            .Distinct()
            .Concat(scenario.Traffic.Keys)
            .ToDictionary(name => name, name => new GroupMeter(name));
        _fabric = new Fabric(scenario, [.. scenario.Shares.Keys.Select(ServerOf).Distinct()], _clock);
        _paths = new SimulatedPaths(_fabric, seed, _clock);
    }

    /// <summary>Why the simulator cannot run on this machine, or null.</summary>
    public static string? Obstacle => NativeCore.Obstacle;

    /// <summary>The same scenario and seed give the same result.</summary>
    public static Result Run(Scenario scenario, int seed)
    {
        using Simulation simulation = Obstacle is { } obstacle
            ? throw new IOFlowException(obstacle)
            : new(scenario, seed);
        return simulation.Run();
    }

    public void Dispose()
    {
        _slaves.ForEach(slave => slave.Dispose());
        _heap.Dispose();
    }

    private Result Run()
    {
        AddDisks();
        AddMachines();
        _scenario.Workloads.ToList().ForEach(workload => AddLoads(workload.Key, workload.Value));
        _scenario.Traffic.ToList().ForEach(traffic => AddTraffic(traffic.Key, traffic.Value));
        foreach (string share in _scenario.Calibrated)
        {
            _controller.Calibrate(share, SimulatedCalibration.Of(_scenario, share, _seed));
        }

        _controller.Declare(_scenario.Topology);
        Apply(_scenario.Policy);

        // With a long control delay, registration, batch and acknowledgement still fit before this.
        _clock.RunUntil(VirtualClock.OriginNs);
        _scenario.Vms.ToList().ForEach(vm => Place(vm.Key, vm.Value.Host));
        Admit(_scenario.Policy, TimeSpan.Zero);
        foreach (string workload in _loads.Keys.Where(_scenario.RunsFromTheStart))
        {
            _loads[workload].ForEach(load => load.Start());
        }

        Recorder recorder = new(_scenario, _meters.Values, _devices);
        ILookup<TimeSpan, EventSpec> events = _scenario.Events.ToLookup(each => each.At);
        for (TimeSpan time = TimeSpan.Zero; time <= _scenario.Duration; time += Scenario.Step)
        {
            _clock.RunUntil(VirtualClock.OriginNs + time.Ns());
            recorder.Sample(time, _clock.NowNs);
            events[time].ToList().ForEach(Play);
        }

        return recorder.Finish(_seed) with
        {
            Shifts = _controller.Shifts,
        };
    }

    private void AddDisks()
    {
        ILookup<string, Vm> declared = _scenario
            .Events.Select(each => each.Apply)
            .Prepend(_scenario.Policy)
            .SelectMany(set => set?.Vms ?? [])
            .Where(vm => vm.Uid is not null || vm.Id is not null)
            .ToLookup(vm => vm.Name, StringComparer.OrdinalIgnoreCase);
        int number = 0;
        foreach ((string name, VmSpec vm) in _scenario.Vms)
        {
            Vm? known = declared[name].FirstOrDefault();
            string identity = known?.Id is { } id ? Identity.OfVm(id) : $"uid:{known?.Uid ?? FirstUid + _disks.Count}";
            (_vmNames[identity], _metersByIdentity[identity]) = (name, _meters[vm.Group]);
            _disks[name] = vm.Disks.ToDictionary(
                disk => disk.Key,
                disk => new VirtualDisk(
                    number++,
                    identity,
                    disk.Value,
                    $"{name}/{disk.Key}",
                    _devices[_scenario.Shares[disk.Value]],
                    _meters[vm.Group]
                ),
                StringComparer.OrdinalIgnoreCase
            );
        }
    }

    private void AddMachines()
    {
        ILookup<string, string> sharesByServer = _scenario.Shares.Keys.ToLookup(ServerOf);
        foreach (
            IGrouping<string, string> server in sharesByServer.Where(_ =>
                _scenario.Stages is Stages.Both or Stages.Server
            )
        )
        {
            AddStage(server.Key, Role.Server, server);
        }

        foreach (
            (string name, _) in _scenario.Hosts.Where(host =>
                host.Value.HasStage && _scenario.Stages is Stages.Both or Stages.Client
            )
        )
        {
            AddStage(name, Role.Client, _scenario.Shares.Keys);
        }
    }

    private void AddStage(string machine, Role role, IEnumerable<string> shares)
    {
        Dice dice = new(_seed, $"{role} {machine}");
        CoreStage stage = _stages[(machine, role)] = new CoreStage(
            role,
            shares,
            _scenario.Tick,
            _clock,
            _heap,
            _requests,
            dice
        );
        SimulatedSlave slave = new(machine, stage, _controller, _paths, _scenario.ControlDelay, _clock);
        Dictionary<(uint Device, ulong Flow), ulong> forced = [];
        slave.Reported += report =>
        {
            foreach (FlowCounters flow in report.Flows.Where(flow => flow.Forced > 0))
            {
                _metersByIdentity[flow.Vm].ForcedReleases += (long)(
                    flow.Forced - forced.GetValueOrDefault((report.Device, flow.Id))
                );
                forced[(report.Device, flow.Id)] = flow.Forced;
            }
        };

        // The controller needs to hear each name once.
        slave.Start(_slaves.Count == 0 ? _vmNames : [], TimeSpan.FromSeconds(dice.Fraction()));
        _slaves.Add(slave);
    }

    private void AddLoads(string name, WorkloadSpec workload)
    {
        VirtualDisk[] disks = [.. workload.Disks.Select(disk => _disks[disk.Vm][disk.Name])];
        ILookup<int, TraceRecord>? parts = workload.Trace?.Records.ToLookup(record => record.Disk % disks.Length);
        _loads[name] =
        [
            .. disks.Select(
                (disk, i) =>
                    new Load(
                        workload,
                        disk,
                        parts?[i].ToArray(),
                        () => new Dice(_seed, $"load {name} {disk.File}"),
                        _clock,
                        _requests
                    )
            ),
        ];
    }

    private void AddTraffic(string name, TrafficSpec traffic)
    {
        (ILink up, ILink down) = _fabric.ServerLinks[traffic.Server].Single();
        _loads[name] =
        [
            .. new[] { up, down }.Select(
                (link, i) =>
                    new CrossTraffic(traffic, link, _meters[name], () => new Dice(_seed, $"traffic {name} {i}"), _clock)
            ),
        ];
    }

    private string ServerOf(string share) => _scenario.Devices[_scenario.Shares[share]].Server;

    private void Place(string vm, string host)
    {
        foreach (VirtualDisk disk in _disks[vm].Values)
        {
            string server = ServerOf(disk.Share);
            _hosts[disk.Identity] = host;
            disk.Route?.Leave();
            disk.Route = new Route(
                disk,
                host,
                _stages.GetValueOrDefault((host, Role.Client))?.Devices[disk.Share],
                _fabric.Connections[(host, server)],
                _stages.GetValueOrDefault((server, Role.Server))?.Devices[disk.Share]
            );
        }
    }

    private void Admit(PolicySet set, TimeSpan at)
    {
        if (
            _controller.Refusals(set, _hosts.ToLookup(vm => vm.Key, vm => vm.Value), asFirst: at == TimeSpan.Zero)
            is [{ } refusal, ..]
        )
        {
            throw new IOFlowException(
                $"at {at.TotalSeconds:0.##} s the controller refuses the policy on line {refusal.Position.Line}: {refusal.Message}"
            );
        }
    }

    private void Apply(PolicySet set)
    {
        _controller.Apply(set);
        _meters.Values.ToList().ForEach(meter => meter.NormalizationBytes = set.NormalizationBytes);
    }

    private void Play(EventSpec change)
    {
        if (change.Apply is { } set)
        {
            Admit(set, change.At);
            Apply(set);
        }

        change.Speeds.ToList().ForEach(device => _devices[device.Key].Speed = device.Value);
        change.Migrations.ToList().ForEach(vm => Place(vm.Key, vm.Value));
        change.Stop.SelectMany(workload => _loads[workload]).ToList().ForEach(load => load.Stop());
        change.Start.SelectMany(workload => _loads[workload]).ToList().ForEach(load => load.Start());
    }
}
