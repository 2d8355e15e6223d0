using IOFlow.Controller.Stages;
using IOFlow.Policies.Admission;
using IOFlow.Policies.Discovery;
using IOFlow.Policies.Language;
using IOFlow.Simulator.Results;

namespace IOFlow.Simulator.Control;

/// <summary>What <see cref="ControlLoop"/> is on a real clock: it owns the fleet, and runs its rounds.</summary>
internal sealed class SimulatedController
{
    private readonly VirtualClock _clock;
    private readonly Fleet _fleet = new(epoch: 1, generation: 0, PolicySet.Empty);
    private (Func<bool> Condition, Action Then)? _waiting;
    private bool _roundWanted;
    private bool _inRound;
    private int _policyIds;
    private Dictionary<ulong, (string Policy, int Gear)> _raised = [];

    public SimulatedController(VirtualClock clock, Dice dice)
    {
        _clock = clock;
        clock.After(Round.Period * dice.Fraction(), Tick);
    }

    public List<GearShift> Shifts { get; } = [];

    public void Apply(PolicySet file) =>
        Change(fleet =>
        {
            Revision revision = Revision.Of(fleet.Policies, file, _clock.GetUtcNow(), () =>
                new Guid(++_policyIds, 0, 0, new byte[8])
            );
            fleet.SetPolicies(fleet.Generation + 1, revision.Policies);
            return true;
        });

    /// <param name="asFirst">As if no floors were in force, so that those of the first policy set do not excuse themselves.</param>
    public IReadOnlyList<Problem> Refusals(PolicySet file, ILookup<string, string> hostsOfVms, bool asFirst)
    {
        DateTimeOffset now = _clock.GetUtcNow();
        PathAdmission AdmissionOf(PolicySet set) => new(_fleet.PlanFor(set, _fleet.Bindings, now), hostsOfVms);
        return
        [
            .. AdmissionOf(Revision.Of(PolicySet.Empty, file, now, Guid.NewGuid).Policies)
                .Problems(AdmissionOf(asFirst ? PolicySet.Empty : _fleet.Policies))
                .Where(problem => !problem.IsWarning),
        ];
    }

    public void Declare(Topology topology) => _fleet.SetTopology(topology);

    public void Calibrate(string share, Protocol.Admin.Calibration result) =>
        _fleet.SetCalibration(share, Messages.Of(result));

    /// <summary>Changes the fleet, and asks for a round if the change returns true.</summary>
    public void Change(Func<Fleet, bool> change)
    {
        _roundWanted |= change(_fleet);
        if (_waiting is { } waiting && waiting.Condition())
        {
            _waiting = null;
            waiting.Then();
        }
        else if (_roundWanted && !_inRound)
        {
            // As an event, so that changes of one moment make one round.
            _inRound = true;
            _clock.At(_clock.NowNs, Begin);
        }
    }

    private void Tick()
    {
        Change(_ => true);
        _clock.After(Round.Period, Tick);
    }

    private void Begin()
    {
        _roundWanted = false;
        Round round = new(_fleet, _clock.GetUtcNow(), _clock.Now);
        NoteShifts();
        Wait(() => round.IsLowered, Round.LoweringPatience, () => Finish(round));
    }

    private void NoteShifts()
    {
        Dictionary<ulong, (string Policy, int Gear)> before = _raised;
        _raised = _fleet.Elastic.Raised.ToDictionary(
            each => each.Queue,
            each => (_fleet.CurrentPlan(_clock.GetUtcNow()).PoliciesByQueue[each.Queue].Name, each.Gear)
        );
        Shifts.AddRange(
            from queue in before.Keys.Union(_raised.Keys)
            let was = before.GetValueOrDefault(queue)
            let now = _raised.GetValueOrDefault(queue)
            where was.Gear != now.Gear
            select new GearShift(
                (_clock.NowNs - VirtualClock.OriginNs) / 1e9,
                was.Policy ?? now.Policy,
                was.Gear,
                now.Gear
            )
        );
    }

    private void Finish(Round round)
    {
        _roundWanted |= round.Finish(_clock.Now);
        Wait(() => round.IsOvertaken, round.Rest(_clock.Now), () => Change(_ => _inRound = false));
    }

    private void Wait(Func<bool> condition, TimeSpan timeout, Action then)
    {
        bool over = false;
        _waiting = (() => over || condition(), then);
        _clock.After(condition() ? TimeSpan.Zero : timeout, () =>
        {
            over = true;
            Change(_ => false);
        });
    }
}
