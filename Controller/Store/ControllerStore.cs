using System.Data.Common;
using Google.Protobuf;
using IOFlow.Policies.Discovery;
using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;
using IOFlow.Protocol;
using IOFlow.Protocol.Control;
using Microsoft.Data.Sqlite;
using Microsoft.EntityFrameworkCore;
using Alert = IOFlow.Protocol.Admin.Alert;
using Calibration = IOFlow.Protocol.Admin.Calibration;

namespace IOFlow.Controller.Store;

/// <summary>What the controller keeps in SQLite: the policy set, the VMs that it names, the epoch, calibrations, the topology, alerts, usage, and the stages that it waits for.</summary>
internal sealed partial class ControllerStore(string stateFolder)
{
    private const int MostAlerts = 10_000;

    private readonly string _path = Path.Combine(stateFolder, "ioflow.db");
    private readonly object _oneWriter = new();
    private VmBindings? _savedBindings;

    /// <summary>Migrates the database, and starts a new epoch.</summary>
    public (ulong Epoch, uint Generation, PolicySet Policies, List<Registration> Stages, VmBindings Bindings) Open(
        DateTimeOffset now
    ) =>
        Use(database =>
        {
            if (database.Database.GetAppliedMigrations().Except(database.Database.GetMigrations()).Any())
            {
                throw new IOFlowException($"{_path} was written by a later version of IOFlow");
            }

            database.Database.Migrate();

            // Taken from the clock if that is higher, so that a controller with a new database can still reach old stages.
            long epoch = Math.Max(
                now.ToUnixTimeMilliseconds(),
                (database.Epochs.Max(each => (long?)each.Value) ?? 0) + 1
            );
            database.Epochs.RemoveRange(database.Epochs);
            database.Epochs.Add(new StoredEpoch(epoch));
            database.SaveChanges();

            StoredPolicySet? stored = database.PolicySets.AsNoTracking().SingleOrDefault();
            PolicyFile? file = stored is null ? null : PolicyFile.ReadStored(stored.Document);
            PolicySet policies = file is null
                ? PolicySet.Empty
                : file.Policies
                    ?? throw new IOFlowException(
                        $"the policies in {_path} are damaged: {file.Problems.First(problem => !problem.IsWarning).Message}"
                    );
            List<Registration> stages =
            [
                .. database.Stages.AsEnumerable().Select(stage => Registration.Parser.ParseFrom(stage.Registration)),
            ];
            VmBindings bindings = new(
                database.VmBindings.AsEnumerable().Select(binding => (binding.Name, binding.VmId))
            );
            return ((ulong)epoch, (uint)(stored?.Generation ?? 0), policies, stages, bindings);
        });

    /// <summary>Durable when it returns.</summary>
    public void SavePolicies(uint generation, PolicySet policies, VmBindings bindings)
    {
        // A set that did not read back would keep the controller from ever starting again.
        string document = PolicyDocument.ToCompactJson(policies);
        if (PolicyFile.ReadStored(document).Problems.FirstOrDefault(problem => !problem.IsWarning) is { } problem)
        {
            throw new IOFlowException($"the policy set cannot be stored: {problem.Message}");
        }

        Replace<StoredPolicySet>(() => ([new StoredPolicySet(generation, document)], bindings));
    }

    /// <param name="latest">Called under the store's lock, so that the latest list is the one written last.</param>
    public void SaveStages(Func<(List<Registration> Stages, VmBindings Bindings)> latest) =>
        Replace(() =>
        {
            (List<Registration> stages, VmBindings bindings) = latest();
            return (stages.Select(stage => new StoredStage(stage.Host, stage.Stage, stage.ToByteArray())), bindings);
        });

    public Dictionary<string, Calibration> Calibrations() =>
        Use(database =>
            database.Calibrations.ToDictionary(each => each.Share, each => Calibration.Parser.ParseFrom(each.Result))
        );

    public string TopologyDocument() =>
        Use(database => database.Topologies.AsNoTracking().SingleOrDefault()?.Document ?? "version: 1\n");

    public Topology Topology()
    {
        TopologyFile file = TopologyFile.Read(TopologyDocument());
        return file.Topology
            ?? throw new IOFlowException($"the topology in {_path} is damaged: {file.Problems[0].Message}");
    }

    public void SaveTopology(string document) =>
        Use(database =>
        {
            database.Entry(new StoredTopology(1, document)).State = database.Topologies.Any()
                ? EntityState.Modified
                : EntityState.Added;
            return database.SaveChanges();
        });

    public void SaveCalibration(string share, Calibration result) =>
        Use(database =>
        {
            StoredCalibration row = new(share.ToUpperInvariant(), result.ToByteArray());
            database.Entry(row).State = database.Calibrations.Any(each => each.Share == row.Share)
                ? EntityState.Modified
                : EntityState.Added;
            return database.SaveChanges();
        });

    /// <summary>The newest first.</summary>
    public List<Alert> Alerts(int limit) =>
        Use(database =>
            database
                .Alerts.OrderByDescending(alert => alert.Id)
                .Take(limit)
                .Select(alert => Alert.Parser.ParseFrom(alert.Content))
                .ToList()
        );

    public void AddAlerts(List<Alert> alerts) =>
        Use(database =>
        {
            long last = database.Alerts.Max(alert => (long?)alert.Id) ?? 0;
            database.Alerts.AddRange(
                alerts.Select((alert, index) => new StoredAlert(last + 1 + index, alert.ToByteArray()))
            );
            database.SaveChanges();
            return database.Alerts.Where(alert => alert.Id <= last + alerts.Count - MostAlerts).ExecuteDelete();
        });

    // Bindings follow from both the policies and the stages' inventories, so they go in one transaction with either.
    private void Replace<T>(Func<(IEnumerable<T> Rows, VmBindings Bindings)> content)
        where T : class =>
        Use(database =>
        {
            (IEnumerable<T> rows, VmBindings bindings) = content();
            using var transaction = database.Database.BeginTransaction();
            database.Set<T>().ExecuteDelete();
            database.Set<T>().AddRange(rows);
            if (bindings != _savedBindings)
            {
                database.VmBindings.ExecuteDelete();
                database.VmBindings.AddRange(
                    bindings.Ids.Select(binding => new StoredVmBinding(binding.Key, binding.Value))
                );
            }

            database.SaveChanges();
            transaction.Commit();
            return _savedBindings = bindings;
        });

    private T Use<T>(Func<ControllerDatabase, T> work)
    {
        lock (_oneWriter)
        {
            try
            {
                string connection = new SqliteConnectionStringBuilder { DataSource = _path }.ConnectionString;
                using ControllerDatabase database = new(
                    new DbContextOptionsBuilder<ControllerDatabase>().UseSqlite(connection).Options
                );
                return work(database);
            }
            catch (Exception error) when (error is DbException or DbUpdateException)
            {
                throw new IOFlowException(
                    $"cannot use the database {_path}: {error.GetBaseException().Message}",
                    error
                );
            }
        }
    }
}
