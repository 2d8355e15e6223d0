using System.Data;
using IOFlow.Controller.Store;
using IOFlow.Protocol;
using Microsoft.EntityFrameworkCore;

namespace IOFlow.Controller;

/// <summary>A backup is a SQLite database, whichever kind it was taken from. So the migrations serve old backups too.</summary>
public static class Backup
{
    /// <summary>The controllers may be running. Returns the generation of the policy set.</summary>
    public static uint Take(string stateFolder, string? postgres, string path)
    {
        DatabaseLocation source = DatabaseLocation.Of(stateFolder, postgres);
        if (source.File is { } file && !File.Exists(file))
        {
            throw new IOFlowException(
                $"there is no {file}, or this account may not read it; name the controller's --state or --database"
            );
        }

        if (Path.Exists(path))
        {
            throw new IOFlowException($"{path} exists already");
        }

        return WithScratch($"{path}.{Guid.NewGuid():N}", copy =>
        {
            copy.Migrate();
            uint generation = source.Use(from =>
            {
                // SQLite takes a snapshot at any level, and at this one it keeps no writer waiting.
                using var snapshot = from.Database.BeginTransaction(
                    source.File is null ? IsolationLevel.RepeatableRead : IsolationLevel.ReadUncommitted
                );
                return from.Database.GetAppliedMigrations().SequenceEqual(from.Database.GetMigrations())
                    ? copy.Use(to => Copy(from, to, _ => { }))
                    : throw new IOFlowException($"{source} is not a database of this version of IOFlow");
            });
            File.Move(copy.File!, path);
            return generation;
        });
    }

    /// <summary>All or nothing. No controller may be running. Returns the generation of the policy set.</summary>
    /// <param name="force">Replaces a database that has policies.</param>
    public static uint Restore(string stateFolder, string? postgres, string path, bool force)
    {
        if (!File.Exists(path))
        {
            throw new IOFlowException($"there is no file {path}");
        }

        using IDisposable claim = postgres is null
            ? StateFolder.Claim(stateFolder, "controller")
            : Leadership.TakeNow(postgres);
        DirectoryInfo scratch = Directory.CreateTempSubdirectory("ioflow-");
        try
        {
            DatabaseLocation copy = DatabaseLocation.OfFile(Path.Combine(scratch.FullName, Path.GetFileName(path)));
            File.Copy(path, copy.File!);
            Check(copy, path);
            DatabaseLocation target = DatabaseLocation.Of(stateFolder, postgres);
            target.Migrate();
            if (!force && target.Use(database => database.PolicySets.Any()))
            {
                throw new IOFlowException($"the database {target} has policies; --force replaces it");
            }

            return copy.Use(from => target.Use(to => Copy(from, to, database =>
                    {
                        // No epoch is left, so a controller that is only paused cannot write.
                        database.Epochs.ExecuteDelete();
                        ControllerStore.Record(
                            database,
                            Audit.Entry(DateTimeOffset.UtcNow, Environment.UserName, "restore", Path.GetFullPath(path))
                        );
                    })));
        }
        finally
        {
            scratch.Delete(recursive: true);
        }
    }

    private static void Check(DatabaseLocation copy, string path)
    {
        try
        {
            if (!copy.Use(database => database.Database.GetAppliedMigrations().Any()))
            {
                throw new IOFlowException("it has none of IOFlow's tables");
            }

            copy.Migrate();
            _ = new ControllerStore(copy).Load();
        }
        catch (Exception error) when (error is IOFlowException or IOException)
        {
            throw new IOFlowException(
                $"{path} is not a backup that can be restored: {error.GetBaseException().Message}",
                error
            );
        }
    }

    private static uint WithScratch(string path, Func<DatabaseLocation, uint> work)
    {
        try
        {
            return work(DatabaseLocation.OfFile(path));
        }
        finally
        {
            File.Delete(path);
        }
    }

    private static uint Copy(ControllerDatabase from, ControllerDatabase to, Action<ControllerDatabase> finish)
    {
        void Table<T>(DbSet<T> rows)
            where T : class
        {
            to.Set<T>().ExecuteDelete();
            foreach (T[] some in rows.AsEnumerable().Chunk(20))
            {
                to.Set<T>().AddRange(some);
                to.SaveChanges();
                to.ChangeTracker.Clear();
            }
        }

        using var transaction = to.Database.BeginTransaction();
        Table(from.PolicySets);
        Table(from.Stages);
        Table(from.VmBindings);
        Table(from.Calibrations);
        Table(from.Topologies);
        Table(from.Alerts);
        Table(from.Usage);
        Table(from.History);
        Table(from.Credentials);
        Table(from.Certificates);
        finish(to);
        to.SaveChanges();
        transaction.Commit();
        return (uint)(to.PolicySets.Max(set => (long?)set.Generation) ?? 0);
    }
}
