using IOFlow.Protocol;
using Npgsql;

namespace IOFlow.Controller.Store;

/// <summary>
/// PostgreSQL's advisory lock, which makes its holder the active controller. The server ends a session that falls
/// silent, so a holder that is paused or cut off loses it. That only chooses the leader: the store's epoch fences the last.
/// </summary>
internal sealed class Leadership : IDisposable
{
    /// <summary>"IOFlow" in ASCII.</summary>
    private const long Key = 0x494F466C6F77;
    private const int SilenceSeconds = 2;
    private static readonly TimeSpan Pulse = TimeSpan.FromMilliseconds(250);

    private readonly TaskCompletionSource<string> _lost = new(TaskCreationOptions.RunContinuationsAsynchronously);
    private readonly TaskCompletionSource _resigned = new();
    private readonly NpgsqlConnection _session;
    private Thread? _keeper;

    /// <summary>Throws <see cref="NpgsqlException"/> if the server cannot be used, as does <see cref="TryTake"/>.</summary>
    public Leadership(string postgres)
    {
        NpgsqlConnectionStringBuilder server = DatabaseLocation.ParsePostgres(postgres);
        (server.ApplicationName, server.Pooling, server.CancellationTimeout) = ("ioflow-leadership", false, -1);
        server.Timeout = server.CommandTimeout = SilenceSeconds;
        server.Options += $" -c idle_session_timeout={SilenceSeconds}s";
        _session = new NpgsqlConnection(server.ConnectionString);
        _session.Open();
    }

    /// <summary>Completes with the cause.</summary>
    public Task<string> Lost => _lost.Task;

    /// <summary>For what must not run beside a controller.</summary>
    public static Leadership TakeNow(string postgres)
    {
        try
        {
            Leadership leadership = new(postgres);
            if (leadership.TryTake())
            {
                return leadership;
            }

            leadership.Dispose();
            throw new IOFlowException("a controller is using the database; stop the controllers first");
        }
        catch (NpgsqlException error)
        {
            throw new IOFlowException($"cannot use the database: {error.GetBaseException().Message}", error);
        }
    }

    public bool TryTake()
    {
        if (Run($"SELECT pg_try_advisory_lock({Key})") is not true)
        {
            return false;
        }

        // The last leader may be paused in a transaction, whose locks would keep this one waiting.
        Run(
            $"""
            SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity
            WHERE datname = current_database() AND usename = current_user AND application_name = '{DatabaseLocation.Writer}'
            """
        );
        NpgsqlConnection.ClearAllPools();

        // A thread of its own, so that a busy pool cannot cost the lock.
        _keeper = new Thread(Keep) { IsBackground = true, Name = "leadership" };
        _keeper.Start();
        return true;
    }

    public void Dispose()
    {
        _resigned.TrySetResult();
        if (_keeper is null)
        {
            _session.Dispose();
        }
        else if (!Lost.IsCompleted)
        {
            _keeper.Join();
        }
    }

    private object? Run(string sql)
    {
        using NpgsqlCommand command = new(sql, _session);
        return command.ExecuteScalar();
    }

    private void Keep()
    {
        // Npgsql reports its own timeout only after it has tried to cancel the command, over the same broken link.
        using Timer watchdog = new(_ => _lost.TrySetResult($"the database has not answered for {SilenceSeconds} s"));
        using NpgsqlConnection session = _session;
        try
        {
            while (!_resigned.Task.Wait(Pulse))
            {
                watchdog.Change(SilenceSeconds * 1000, Timeout.Infinite);
                Run("SELECT 1");
                watchdog.Change(Timeout.Infinite, Timeout.Infinite);
            }
        }
        catch (NpgsqlException error)
        {
            _lost.TrySetResult(error.GetBaseException().Message);
        }
    }
}
