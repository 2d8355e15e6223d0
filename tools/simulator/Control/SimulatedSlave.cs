using IOFlow.Controller.Stages;
using IOFlow.Protocol;
using IOFlow.Protocol.Control;
using IOFlow.Simulator.Core;
using IOFlow.Slave;
using Microsoft.Extensions.Logging.Abstractions;

namespace IOFlow.Simulator.Control;

/// <summary>
/// What <see cref="ControllerSession"/> is on a real clock. The keeper is the real one; its tasks are complete on
/// return, since the stage's are and nothing else uses it.
/// </summary>
/// <param name="delay">Of a message to or from the controller.</param>
internal sealed class SimulatedSlave(
    string host,
    CoreStage core,
    SimulatedController controller,
    SimulatedPaths paths,
    TimeSpan delay,
    VirtualClock clock
) : IDisposable
{
    private readonly StageKeeper _keeper = new(core, _ => null, new RuleCache("", host), clock, NullLogger.Instance);
    private ReportPacing _pacing = null!;
    private Stage _stage = null!;
    private bool _hasEvent;
    private long? _waitingUntilNs;

    public event Action<Report>? Reported;

    /// <param name="lag">Machines do not report in step.</param>
    public void Start(IDictionary<string, string> vmNames, TimeSpan lag)
    {
        _keeper.StartAsync(default).GetAwaiter().GetResult();
        Registration registration = new()
        {
            Host = host,
            Stage = $"{core.Role}",
            Role = core.Role,
            Devices = { _keeper.Info.Devices },
            AccountNames = { vmNames },
            ProbeEndpoint =
                core.Role == Role.Server
                    ? paths.Serve(host, device => _keeper.ReadDeviceAsync(device).GetAwaiter().GetResult())
                    : "",
        };
        _keeper.DescribeAsync(registration, default).GetAwaiter().GetResult();
        Send(fleet =>
        {
            _stage = fleet.Register(registration, batch => clock.After(delay, () => Take(batch)), clock.Now);
            return true;
        });
        core.Raised += OnEvent;
        clock.After(lag, () =>
        {
            _pacing = new ReportPacing(clock);
            clock.After(_pacing.Spacing(), Wait);
        });
    }

    public void Dispose() => _keeper.Dispose();

    private void Send(Func<Fleet, bool> message) => clock.After(delay, () => controller.Change(message));

    private void Take(Batch batch)
    {
        if (_keeper.ApplyAsync(batch, default).GetAwaiter().GetResult() is { Length: > 0 } error)
        {
            throw new IOFlowException($"the simulated stage of {host} refused a batch: {error}");
        }

        if (batch.Paths is { } ordered)
        {
            paths.Follow(host, core.Role, ordered);
        }

        Send(_ => _stage.Take(new Acknowledgement { Sequence = batch.Sequence }, clock.Now));
    }

    private void OnEvent()
    {
        _hasEvent = true;
        if (_waitingUntilNs > clock.NowNs)
        {
            Wait();
        }
    }

    private void Wait()
    {
        _waitingUntilNs = clock.NowNs + (_hasEvent ? 0 : _pacing.Patience.Ns());
        clock.At(_waitingUntilNs.Value, Report);
    }

    private void Report()
    {
        // An event has cut this wait short.
        if (_waitingUntilNs != clock.NowNs)
        {
            return;
        }

        bool full = _pacing.Begin(_hasEvent);
        (_hasEvent, _waitingUntilNs) = (false, null);
        foreach (Device device in _keeper.Info.Devices)
        {
            (Report report, bool watched) = _keeper
                .ReportAsync(device.Id, unchangedToo: false, full, default)
                .GetAwaiter()
                .GetResult();
            report.Paths.Add(core.Role == Role.Client ? paths.Collect(host) : []);
            _pacing.Note(report, watched);
            Reported?.Invoke(report);
            Send(_ => _stage.Take(report, clock.Now));
        }

        clock.After(_pacing.Spacing(), Wait);
    }
}
