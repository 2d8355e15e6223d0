using System.Collections.ObjectModel;
using System.Diagnostics.CodeAnalysis;
using IOFlow.Controller.Flows;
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

    private readonly Queue<(ulong Sequence, uint Generation, Plan? Plan)> _unacknowledged = [];
    private Action<Batch>? _send;
    private Dictionary<Site, SiteState>? _sent;
    private Peers? _sentPeers;
    private Paths _sentPaths = new();
    private Plan? _sentPlan;
    private TimeSpan _heardAt;
    private TimeSpan _retryAt;
    private uint _sentGeneration;

    /// <param name="send">Must not block. Null for a stage known only from the store.</param>
    public Stage(Registration registration, Action<Batch>? send, TimeSpan now)
    {
        _send = send;
        Take(registration, now);
    }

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

    public bool IsLost(TimeSpan now) => !IsConnected || now - _heardAt > SilenceLimit;

    public bool HasAnswered(ulong sequence) =>
        !IsConnected || !_unacknowledged.Any(batch => batch.Sequence <= sequence);

    public IReadOnlyDictionary<ulong, Slice> SlicesAt(Site site) =>
        _sent?[site].Buckets ?? ReadOnlyDictionary<ulong, Slice>.Empty;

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
        _unacknowledged.Clear();
    }

    public void Take(Inventory inventory) => Registration = new Registration(Registration) { Inventory = inventory };

    /// <summary>Returns whether the report can change an allocation.</summary>
    public bool Take(Report report, TimeSpan now)
    {
        _heardAt = now;
        report.Paths.ToList().ForEach(timing => Paths.Take(timing, now));
        FlowTable? table = Flows.FirstOrDefault(site => site.Key.Device == report.Device).Value;
        table?.Take(report);
        return table?.Flows.Any() == true;
    }

    /// <summary>Returns whether that calls for a round: the stage was too far behind to be sent more, or has new routes.</summary>
    public bool Take(Acknowledgement answer, TimeSpan now)
    {
        _heardAt = now;
        if (
            !_unacknowledged.TryPeek(out (ulong Sequence, uint Generation, Plan? Plan) batch)
            || batch.Sequence != answer.Sequence
        )
        {
            return false;
        }

        _unacknowledged.Dequeue();
        string routes = RoutesKey;
        if (answer.Error.Length > 0)
        {
            // The batches behind this one build on it, so whatever becomes of them, the stage needs everything anew.
            (Error, Generation, _sent, _retryAt) = (answer.Error, null, null, now + RetryAfterRefusal);
            _unacknowledged.Clear();
        }
        else
        {
            (Error, Generation, Plan) = ("", batch.Generation, batch.Plan);
        }

        return _unacknowledged.Count == MostUnacknowledged - 1 || routes != RoutesKey;
    }

    public void Lower(Allocation allocation, Batch version)
    {
        if (IsConnected && _sent is not null && _unacknowledged.Count < MostUnacknowledged - 1)
        {
            Send(version, _sent.Values.Select(site => site.Lower(allocation)), _sentGeneration);
        }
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
        if (IsConnected && _unacknowledged.Count < MostUnacknowledged && now >= _retryAt)
        {
            Batch batch = new(version) { Replace = _sent is null };
            if (Registration.Role == Role.Server && (batch.Replace || !peers.Equals(_sentPeers)))
            {
                batch.Peers = peers;
            }

            batch.Paths = paths.Equals(batch.Replace ? new Paths() : _sentPaths) ? null : paths;
            (_sentPeers, _sentPaths, _sentPlan) = (peers, paths, plan);
            _sent ??= Flows.Keys.ToDictionary(site => site, site => new SiteState(site));
            Send(batch, _sent.Select(site => site.Value.Update(plan.Sites[site.Key], allocation)), generation);
        }
    }

    private void Send(Batch version, IEnumerable<DeviceChanges?> changes, uint generation)
    {
        Batch batch = new(version) { Generation = generation, Devices = { changes.OfType<DeviceChanges>() } };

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
            _unacknowledged.Enqueue((batch.Sequence, generation, _sentPlan));
            _send?.Invoke(batch);
        }
    }
}
