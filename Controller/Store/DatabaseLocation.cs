using System.Data.Common;
using IOFlow.Protocol;
using Microsoft.Data.Sqlite;
using Microsoft.EntityFrameworkCore;
using Npgsql;

namespace IOFlow.Controller.Store;

/// <summary>A SQLite file, or a database of a PostgreSQL server.</summary>
internal sealed class DatabaseLocation
{
    /// <summary>By which a new leader knows the sessions of the last.</summary>
    public const string Writer = "ioflow-store";

    private readonly DbContextOptions<ControllerDatabase> _options;
    private readonly string _name;

    private DatabaseLocation(string name, DbContextOptionsBuilder<ControllerDatabase> options) =>
        (_name, _options) = (name, options.UseQueryTrackingBehavior(QueryTrackingBehavior.NoTracking).Options);

    /// <summary>Null for PostgreSQL.</summary>
    public string? File { get; private init; }

    /// <summary>A controller's own file. Any other is whole by itself, and closed between uses.</summary>
    private bool IsLive { get; init; }

    /// <param name="postgres">A connection string; null for the file in the state folder.</param>
    public static DatabaseLocation Of(string stateFolder, string? postgres)
    {
        if (postgres is null)
        {
            return OfFile(Path.Combine(stateFolder, "ioflow.db"), isLive: true);
        }

        NpgsqlConnectionStringBuilder server = ParsePostgres(postgres);
        (server.ApplicationName, server.Timeout, server.CancellationTimeout) = (Writer, 5, -1);
        server.Options += " -c synchronous_commit=on";
        return new(
            $"'{server.Database ?? server.Username}' at {server.Host}",
            new DbContextOptionsBuilder<ControllerDatabase>().UseNpgsql(server.ConnectionString)
        );
    }

    public static DatabaseLocation OfFile(string path, bool isLive = false) =>
        new(
            path,
            new DbContextOptionsBuilder<ControllerDatabase>().UseSqlite(
                new SqliteConnectionStringBuilder { DataSource = path, Pooling = isLive }.ConnectionString
            )
        )
        {
            File = path,
            IsLive = isLive,
        };

    public static NpgsqlConnectionStringBuilder ParsePostgres(string text)
    {
        // The text may have a password, so no message repeats it.
        const string Form = "the database must be given like 'Host=db1;Database=ioflow;Username=ioflow'";
        try
        {
            return new NpgsqlConnectionStringBuilder(text) is { Host.Length: > 0 } server
                ? server
                : throw new IOFlowException(Form);
        }
        catch (ArgumentException)
        {
            throw new IOFlowException(Form);
        }
    }

    public T Use<T>(Func<ControllerDatabase, T> work)
    {
        try
        {
            using ControllerDatabase database = new(_options);
            return work(database);
        }
        catch (Exception error) when (error is DbException or DbUpdateException || error.InnerException is DbException)
        {
            throw new IOFlowException($"cannot use the database {_name}: {error.GetBaseException().Message}", error);
        }
    }

    /// <summary>Creates the tables, or brings them up to this version's.</summary>
    public void Migrate()
    {
        if (File is not null)
        {
            StateFolder.MakePrivateFile(File);
        }

        Use(database =>
        {
            if (database.Database.GetAppliedMigrations().Except(database.Database.GetMigrations()).Any())
            {
                throw new IOFlowException($"{_name} was written by a later version of IOFlow");
            }

            // So that readers, a backup among them, keep no writer waiting.
            if (IsLive)
            {
                database.Database.ExecuteSqlRaw("PRAGMA journal_mode = WAL");
            }

            if (database.Database.GetPendingMigrations().Any())
            {
                database.Database.Migrate();
            }

            return true;
        });
    }

    public override string ToString() => _name;
}
