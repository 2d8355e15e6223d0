using System.Diagnostics.CodeAnalysis;
using IOFlow.Controller.Flows;
using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;
using IOFlow.Protocol.Control;

namespace IOFlow.Controller.Stages;

/// <summary>A stage, from one call of its slave until the next. It stays after its slave is lost, until it is forgotten.</summary>
internal sealed class Stage
{
    public static readonly TimeSpan SilenceLimit = TimeSpan.FromSeconds(5);

    /// <summary>A stage that is this far behind gets no more batches until it answers.</summary>
    private const int MostUnacknowledged = 4;
    private static readonly TimeSpan RetryAfterRefusal = TimeSpan.FromSeconds(1);

    /// <summary>A stage that takes longer over a batch may be cut off, and may still have the slices that it had.</summary>
    private static readonly TimeSpan AnswerPatience = TimeSpan.FromMilliseconds(200);

    /// <summary>The longest wait for the demand of a stage that comes with slices.</summary>
    private static readonly TimeSpan SettlingPatience = TimeSpan.FromMilliseconds(500);

    private readonly Queue<(Batch Batch, Plan? Plan, TimeSpan SentAt)> _unacknowledged = [];
    private readonly TimeSpan _cameAt;
    private readonly ulong _cameWithEpoch;
    private Holdings _held;
    private Holdings? _heldAtMost;
    private int _reportsAwaited;
    private bool _hadSettled;
    private Action<Batch>? _send;
    private Dictionary<Site, SiteState>? _sent;
    private Peers? _sentPeers;
    private Paths _sentPaths = new();
    private Plan? _sentPlan;
    private TimeSpan _heardAt;
    private TimeSpan _retryAt;
    private uint _sentGeneration;

    /// <param name="send">Must not block. Null for a stage known only from the store.</param>
    /// <param name="before">The same stage, at its last call or as stored.</param>
    public Stage(Registration registration, Action<Batch>? send, TimeSpan now, Stage? before = null)
    {
        (_send, _cameAt, _cameWithEpoch) = (send, now, registration.Epoch);
        CameWithPolicies = registration.Generation > 0 || before?.CameWithPolicies == true;

        // A slave's word for its slices counts only if an earlier controller can have given them, and only once.
        IEnumerable<DeviceChanges> believed = before is { Brought: null } ? registration.Slices : [];
        Brought = before?.Brought ?? (send is null ? null : new Holdings(believed));
        _held = before?.Brought is null ? new Holdings(believed) : before.HeldAtMost;

        // A slave that has lost its cache cannot tell of the slices that its stage still has.
        bool mayHaveSlices = registration.Slices.Count > 0 || registration is { Epoch: > 0, Generation: 0 };
        _reportsAwaited = mayHaveSlices ? 2 * registration.Devices.Count : 0;
        Take(registration, now);
    }

    /// <summary>The slices that it had when this controller first heard from it; null until then.</summary>
    public Holdings? Brought { get; }

    public bool CameWithPolicies { get; }

    /// <summary>During this call.</summary>
    public int AccountsNamed { get; set; }

    /// <summary>Replaced and never altered, since the store reads it outside the fleet's lock.</summary>
    public Registration Registration { get; private set; }

    public string RoleName => Registration.Role.ToString().ToLowerInvariant();

    public Dictionary<Site, FlowTable> Flows { get; private set; } = [];

    public PathTable Paths { get; } = new();

    public bool IsConnected => _send is not null;

    /// <summary>The generation of the policy set that the stage last acknowledged.</summary>
    public uint? Generation { get; private set; }

    /// <summary>The plan that the stage last acknowledged.</summary>
    public Plan? Plan { get; private set; }

    /// <summary>Stands for the routes that a client stage has acknowledged.</summary>
    public string RoutesKey => Registration.Role == Role.Client ? Plan?.Routes.Key ?? "" : "";

    /// <summary>Why the stage refused a batch; empty once it has taken one.</summary>
    public string Error { get; private set; } = "";

    private Holdings HeldAtMost =>
        _unacknowledged.Count == 0 ? _held : _heldAtMost ??= _held.AtMost(_unacknowledged.Select(sent => sent.Batch));

    public bool IsLost(TimeSpan now) => !IsConnected || now - _heardAt > SilenceLimit;

    /// <summary>Whether it can be counted on to take new slices now. If not, those that it may have are set aside.</summary>
    public bool IsResponsive(TimeSpan now) => !IsLost(now) && !IsSettling(now) && !IsLate(now) && Error.Length == 0;

    public bool HasAnswered(ulong sequence) =>
        !IsConnected || !_unacknowledged.Any(sent => sent.Batch.Sequence <= sequence);

    /// <summary>The most that it may have.</summary>
    public IReadOnlyDictionary<ulong, Slice> SlicesAt(Site site) => HeldAtMost.At(site.Device);

    /// <summary>How many flows the report would add, at most.</summary>
    public int CountNew(Report report) => TableOf(report)?.CountNew(report) ?? 0;

    public void Disconnect() => _send = null;

    /// <summary>The stage will get everything anew. Devices that stay keep what is known of their flows.</summary>
    [MemberNotNull(nameof(Registration))]
    public void Take(Registration registration, TimeSpan now)
    {
        Registration = new Registration
        {
            Host = registration.Host,
            Stage = registration.Stage,
            Role = registration.Role,
            Devices = { registration.Devices },
            Inventory = registration.Inventory,
            Scanners = { registration.Scanners },
            ScannerAccounts = { registration.ScannerAccounts },
            ProbeEndpoint = registration.ProbeEndpoint,
            SlaveVersion = registration.SlaveVersion,
            StageVersion = registration.StageVersion,
            Features = { registration.Features },
            Bypassed = registration.Bypassed,
        };
        Flows = registration
            .Devices.Select(device => new Site(
                registration.Host,
                registration.Stage,
                device.Id,
                (SiteRole)registration.Role,
                device.Share,
                device.Location
            )
            {
                Volume = device.Volume,
            })
            .ToDictionary(site => site, site => Flows.GetValueOrDefault(site) ?? new FlowTable());
        (_heardAt, _retryAt, _sent, Generation) = (now, TimeSpan.Zero, null, null);
        GiveUpWaiting();
    }

    public void Take(Inventory inventory) => Registration = new Registration(Registration) { Inventory = inventory };

    /// <summary>Returns whether the report can change an allocation.</summary>
    public bool Take(Report report, TimeSpan now)
    {
        _heardAt = now;
        report.Paths.ToList().ForEach(timing => Paths.Take(timing, now));
        FlowTable? table = TableOf(report);
        table?.Take(report);
        return (_reportsAwaited > 0 && --_reportsAwaited == 0) || table?.Count > 0;
    }

    /// <summary>Returns whether that calls for a round: the stage was late or too far behind to be sent more, or has new routes.</summary>
    public bool Take(Acknowledgement answer, TimeSpan now)
    {
        _heardAt = now;
        if (
            !_unacknowledged.TryPeek(out (Batch Batch, Plan? Plan, TimeSpan) sent)
            || sent.Batch.Sequence != answer.Sequence
        )
        {
            return false;
        }

        (bool wasLate, string routes) = (IsLate(now), RoutesKey);
        _unacknowledged.Dequeue();
        _heldAtMost = null;
        if (answer.Error.Length > 0)
        {
            // The batches behind this one build on it, so whatever becomes of them, the stage needs everything anew.
            (Error, Generation, _sent, _retryAt) = (answer.Error, null, null, now + RetryAfterRefusal);
            GiveUpWaiting();
        }
        else
        {
            (Error, Generation, Plan) = ("", sent.Batch.Generation, sent.Plan);
            _held.Take(sent.Batch, sent.Plan, Flows.Keys);
        }

        return wasLate || _unacknowledged.Count == MostUnacknowledged - 1 || routes != RoutesKey;
    }

    public void Lower(Allocation allocation, Batch version, TimeSpan now)
    {
        // If it settles later in this round, the allocation still knows nothing of its demand.
        _hadSettled = !IsSettling(now);
        if (IsConnected && _sent is not null && _unacknowledged.Count < MostUnacknowledged - 1)
        {
            Send(version, _sent.Values.Select(site => site.Lower(allocation)), _sentGeneration, now);
        }
    }

    /// <summary>Sends a generation that only moves these buckets of the plan. Returns false if a round must do that.</summary>
    public bool Amend(
        Plan plan,
        List<ulong> buckets,
        CeilingChange change,
        Batch version,
        uint generation,
        TimeSpan now
    )
    {
        if (
            IsConnected
            && _sent is not null
            && (_sentPlan, _sentGeneration) == (plan, generation - 1)
            && _unacknowledged.Count < MostUnacknowledged
        )
        {
            Send(version, _sent.Values.Select(site => site.Amend(buckets, change)), generation, now);
            return true;
        }

        _sent?.Values.ToList().ForEach(site => site.Outdate());
        return false;
    }

    public void Update(
        Plan plan,
        Allocation allocation,
        Peers peers,
        Paths paths,
        Batch version,
        uint generation,
        TimeSpan now
    )
    {
        if (IsConnected && _unacknowledged.Count < MostUnacknowledged && now >= _retryAt && _hadSettled)
        {
            Batch batch = new(version) { Replace = _sent is null };
            if (Registration.Role == Role.Server && (batch.Replace || !peers.Equals(_sentPeers)))
            {
                batch.Peers = peers;
            }

            batch.Paths = paths.Equals(batch.Replace ? new Paths() : _sentPaths) ? null : paths;
            (_sentPeers, _sentPaths, _sentPlan) = (peers, paths, plan);
            _sent ??= Flows.Keys.ToDictionary(site => site, site => new SiteState(site));
            Send(batch, _sent.Select(site => site.Value.Update(plan.Sites[site.Key], allocation)), generation, now);
        }
    }

    // Its first batch would put planned slices in place of those that fit its demand.
    private bool IsSettling(TimeSpan now) => _reportsAwaited > 0 && now - _cameAt < SettlingPatience;

    private bool IsLate(TimeSpan now) =>
        _unacknowledged.Count > 0 && now - _unacknowledged.Peek().SentAt > AnswerPatience;

    private FlowTable? TableOf(Report report) => Flows.FirstOrDefault(site => site.Key.Device == report.Device).Value;

    private void GiveUpWaiting()
    {
        (_held, _heldAtMost) = (HeldAtMost, null);
        _unacknowledged.Clear();
    }

    private void Send(Batch version, IEnumerable<DeviceChanges?> changes, uint generation, TimeSpan now)
    {
        Batch batch = new(version)
        {
            Epoch = _cameWithEpoch > version.Epoch ? _cameWithEpoch + 1 : version.Epoch,
            Generation = generation,
            Devices = { changes.OfType<DeviceChanges>() },
        };

        // A stage with no devices must acknowledge each generation too.
        if (
            batch.Devices.Count > 0
            || batch.Replace
            || batch.Peers is not null
            || batch.Paths is not null
            || generation != _sentGeneration
        )
        {
            _sentGeneration = generation;
            _unacknowledged.Enqueue((batch, _sentPlan, now));
            _heldAtMost = null;
            _send?.Invoke(batch);
        }
    }
}
