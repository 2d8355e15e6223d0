using Google.Protobuf;
using IOFlow.Policies.Discovery;
using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;
using IOFlow.Protocol;
using IOFlow.Protocol.Control;
using Microsoft.EntityFrameworkCore;
using Alert = IOFlow.Protocol.Admin.Alert;
using Calibration = IOFlow.Protocol.Admin.Calibration;
using HistoryEntry = IOFlow.Protocol.Admin.HistoryEntry;

namespace IOFlow.Controller.Store;

/// <summary>
/// What the controller keeps. Each write is one transaction, which is durable when it returns, and is refused once
/// another controller has opened the database.
/// </summary>
internal sealed partial class ControllerStore(DatabaseLocation location)
{
    private const int MostAlerts = 10_000;

    private readonly object _oneWriter = new();
    private readonly TaskCompletionSource<string> _fenced = new(TaskCreationOptions.RunContinuationsAsynchronously);
    private Dictionary<(string Host, string Name), Registration> _savedStages = [];
    private VmBindings? _savedBindings;
    private bool _stagesAreUnsaved;
    private long _epoch;
    private volatile bool _closed;

    /// <summary>Completes, with the cause, when a use is first refused.</summary>
    public Task<string> Fenced => _fenced.Task;

    /// <summary>Migrates the database, and starts a new epoch.</summary>
    public (ulong Epoch, uint Generation, PolicySet Policies, List<Registration> Stages, VmBindings Bindings) Open(
        DateTimeOffset now
    )
    {
        location.Migrate();
        _epoch = location.Use(database =>
        {
            // From the clock if that is higher, so that it seldom falls behind the stages' when a database is lost.
            using var transaction = database.Database.BeginTransaction();
            long epoch = Math.Max(
                now.ToUnixTimeMilliseconds(),
                (database.Epochs.Max(each => (long?)each.Value) ?? 0) + 1
            );
            database.Epochs.ExecuteDelete();
            database.Epochs.Add(new StoredEpoch(epoch));
            database.SaveChanges();
            transaction.Commit();
            return epoch;
        });
        return Load();
    }

    /// <summary>Changes nothing in the database.</summary>
    public (ulong Epoch, uint Generation, PolicySet Policies, List<Registration> Stages, VmBindings Bindings) Load() =>
        Read(database =>
        {
            long generation = database.PolicySets.Max(set => (long?)set.Generation) ?? 0;
            _savedStages = database.Stages.ToDictionary(
                stage => (stage.Host, stage.Name),
                stage => Registration.Parser.ParseFrom(stage.Registration)
            );
            _savedBindings = new(database.VmBindings.AsEnumerable().Select(binding => (binding.Name, binding.VmId)));
            return (
                (ulong)_epoch,
                (uint)generation,
                Policies(database, generation) ?? PolicySet.Empty,
                _savedStages.Values.ToList(),
                _savedBindings
            );
        });

    /// <summary>From now on every use fails at once.</summary>
    public void Close() => _closed = true;

    /// <summary>Throws if another controller has opened the database since this one.</summary>
    public void CheckLead() =>
        Read(database => database.Epochs.Any(epoch => epoch.Value == _epoch) ? true : throw Deposed());

    /// <summary>Who last changed the policy set, and who the topology.</summary>
    public (string Policies, string Topology) Authors() =>
        Read(database =>
            (
                database.PolicySets.OrderByDescending(set => set.Generation).Select(set => set.Author).FirstOrDefault()
                    ?? "",
                database.Topologies.Select(topology => topology.Author).SingleOrDefault() ?? ""
            )
        );

    /// <summary>Whether this registration leaves nothing to save. After a restart that is so for every stage of the fleet.</summary>
    public bool Holds(Registration stage, VmBindings bindings)
    {
        lock (_oneWriter)
        {
            return !_stagesAreUnsaved
                && bindings == _savedBindings
                && stage.Equals(_savedStages.GetValueOrDefault((stage.Host, stage.Stage)));
        }
    }

    /// <param name="latest">Called under the store's lock, so that the latest list is the one written last.</param>
    public void SaveStages(Func<(List<Registration> Stages, VmBindings Bindings)> latest, HistoryEntry? change = null)
    {
        lock (_oneWriter)
        {
            (List<Registration> list, VmBindings bindings) = latest();
            Dictionary<(string, string), Registration> stages = list.ToDictionary(stage => (stage.Host, stage.Stage));
            (string Host, string Name)[] changed =
            [
                .. stages
                    .Keys.Union(_savedStages.Keys)
                    .Where(key => !Equals(stages.GetValueOrDefault(key), _savedStages.GetValueOrDefault(key))),
            ];
            _stagesAreUnsaved = changed.Length > 0;
            if (changed.Length == 0 && bindings == _savedBindings && change is null)
            {
                return;
            }

            Write(database =>
            {
                foreach ((string host, string name) in changed)
                {
                    database.Stages.Where(stage => stage.Host == host && stage.Name == name).ExecuteDelete();
                    if (stages.TryGetValue((host, name), out Registration? stage))
                    {
                        database.Stages.Add(new StoredStage(host, name, stage.ToByteArray()));
                    }
                }

                Replace(database, bindings);
                if (change is not null)
                {
                    Record(database, change);
                }
            });
            (_savedStages, _savedBindings, _stagesAreUnsaved) = (stages, bindings, false);
        }
    }

    public Dictionary<string, Calibration> Calibrations() =>
        Read(database =>
            database.Calibrations.ToDictionary(each => each.Share, each => Calibration.Parser.ParseFrom(each.Result))
        );

    public string TopologyDocument() =>
        Read(database => database.Topologies.SingleOrDefault()?.Document ?? "version: 1\n");

    public Topology Topology()
    {
        TopologyFile file = TopologyFile.Read(TopologyDocument());
        return file.Topology
            ?? throw new IOFlowException($"the topology in {location} is damaged: {file.Problems[0].Message}");
    }

    public void SaveTopology(string document, string author, HistoryEntry change) =>
        Write(database =>
        {
            database.Topologies.ExecuteDelete();
            database.Topologies.Add(new StoredTopology(1, document, author));
            Record(database, change);
        });

    public void SaveCalibration(string share, Calibration result, HistoryEntry change) =>
        Write(database =>
        {
            StoredCalibration row = new(share.ToUpperInvariant(), result.ToByteArray());
            database.Calibrations.Where(each => each.Share == row.Share).ExecuteDelete();
            database.Calibrations.Add(row);
            Record(database, change);
        });

    /// <summary>The newest first.</summary>
    public List<Alert> Alerts(int limit) =>
        Read(database =>
            database
                .Alerts.OrderByDescending(alert => alert.Id)
                .Take(limit)
                .Select(alert => Alert.Parser.ParseFrom(alert.Content))
                .ToList()
        );

    public void AddAlerts(List<Alert> alerts) =>
        Write(database =>
        {
            long last = database.Alerts.Max(alert => (long?)alert.Id) ?? 0;
            database.Alerts.Where(alert => alert.Id <= last + alerts.Count - MostAlerts).ExecuteDelete();
            database.Alerts.AddRange(
                alerts.Select((alert, index) => new StoredAlert(last + 1 + index, alert.ToByteArray()))
            );
        });

    private IOFlowException Deposed()
    {
        _fenced.TrySetResult("another has opened the database");
        return new("this controller is no longer the active one");
    }

    // Bindings follow from both the policies and the stages' inventories, so they go in one transaction with either.
    private void Replace(ControllerDatabase database, VmBindings bindings)
    {
        if (bindings != _savedBindings)
        {
            database.VmBindings.ExecuteDelete();
            database.VmBindings.AddRange(
                bindings.Ids.Select(binding => new StoredVmBinding(binding.Key, binding.Value))
            );
        }
    }

    private T Read<T>(Func<ControllerDatabase, T> work) => _closed ? throw Deposed() : location.Use(work);

    private void Write(Action<ControllerDatabase> work)
    {
        lock (_oneWriter)
        {
            Read(database =>
            {
                // This also locks the epoch's row, so the next controller reads what is written here or fences it.
                using var transaction = database.Database.BeginTransaction();
                if (
                    database
                        .Epochs.Where(epoch => epoch.Value == _epoch)
                        .ExecuteUpdate(row => row.SetProperty(epoch => epoch.Value, _epoch)) == 0
                )
                {
                    throw Deposed();
                }

                work(database);
                database.SaveChanges();
                transaction.Commit();
                return true;
            });
        }
    }
}
