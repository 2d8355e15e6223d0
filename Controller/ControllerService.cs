using IOFlow.Controller.Access;
using IOFlow.Controller.Store;
using IOFlow.Protocol;
using Microsoft.Extensions.Logging;
using Npgsql;

namespace IOFlow.Controller;

/// <summary>A controller's process. On SQLite it has one <see cref="Term"/>; on PostgreSQL, one whenever it has the lock.</summary>
public sealed class ControllerService : IAsyncDisposable
{
    private static readonly TimeSpan PollPeriod = TimeSpan.FromMilliseconds(100);

    /// <summary>After a term that could not begin, so that the other controller gets the lock.</summary>
    private static readonly TimeSpan Yielding = TimeSpan.FromMilliseconds(500);

    private readonly TaskCompletionSource _started = new(TaskCreationOptions.RunContinuationsAsynchronously);
    private readonly CancellationTokenSource _stopping = new();
    private readonly ControllerSettings _settings;
    private readonly DatabaseLocation _database;
    private readonly ServerCertificate? _certificate;
    private readonly IDisposable _claim;
    private readonly TimeProvider _time;
    private readonly ILogger _log;
    private Term? _term;
    private string _said = "";

    private ControllerService(ControllerSettings settings, TimeProvider time, ILogger log)
    {
        (_settings, _time, _log) = (settings, time, log);
        _database = DatabaseLocation.Of(settings.StateFolder, settings.Postgres);
        _certificate = settings.CertificateFile is { } file
            ? ServerCertificate.Read(file, settings.KeyFile, settings.CertificatePassword)
            : null;
        _claim = StateFolder.Claim(settings.StateFolder, "controller");
        Failure = Task.Run(() =>
            settings.Postgres is { } postgres
                ? StandAsync(postgres)
                : ServeAsync(new(_database), new TaskCompletionSource().Task)
        );
    }

    /// <summary>Null while it is a standby.</summary>
    public ControllerAccess? Access => _term?.Access;

    /// <summary>Faults if the control loop does.</summary>
    public Task Failure { get; }

    internal IServiceProvider Services => _term!.Services;

    /// <summary>Returns when it is active, or has found that it must wait.</summary>
    public static async Task<ControllerService> StartAsync(ControllerSettings settings, TimeProvider time, ILogger log)
    {
        // Calls block on the database and on the fleet's lock, and the pool would add threads only twice a second.
        ThreadPool.GetMinThreads(out int workers, out int ports);
        ThreadPool.SetMinThreads(Math.Max(workers, 16), ports);
        ControllerService service = new(settings, time, log);
        if (await Task.WhenAny(service._started.Task, service.Failure) == service.Failure)
        {
            await service.DisposeAsync();
            await service.Failure;
        }

        return service;
    }

    /// <inheritdoc cref="Term.WaitForStagesAsync"/>
    public Task<bool> WaitForStagesAsync(string host, int count, TimeSpan timeout) =>
        _term!.WaitForStagesAsync(host, count, timeout);

    public async ValueTask DisposeAsync()
    {
        await _stopping.CancelAsync();
        await Failure.ConfigureAwait(ConfigureAwaitOptions.SuppressThrowing);
        File.Delete(ControllerAddress.FileIn(_settings.StateFolder));
        _claim.Dispose();
        _stopping.Dispose();
    }

    private async Task ServeAsync(ControllerStore store, Task deposed)
    {
        string local = Secret.Keep(ControllerAccess.TokenFileIn(_settings.StateFolder));
        Term term = await Term.BeginAsync(_settings, store, _certificate, local, _time, _log);
        try
        {
            Publish(term.Access);
            _term = term;
            _started.TrySetResult();
            await await Task.WhenAny(deposed, term.Failure).WaitAsync(_stopping.Token);
        }
        finally
        {
            _term = null;
            await (deposed.IsCompleted ? term.AbandonAsync() : term.EndAsync());
        }
    }

    // Only the commands of this machine need these files, so a full disk must not keep the fleet from its controller.
    private void Publish(ControllerAccess access)
    {
        try
        {
            StateFolder.KeepLine(ControllerAccess.FingerprintFileIn(_settings.StateFolder), access.Fingerprints[0]);
            StateFolder.KeepLine(
                ControllerAddress.FileIn(_settings.StateFolder),
                access.Addresses[0].GetLeftPart(UriPartial.Authority)
            );
        }
        catch (IOException error)
        {
            _log.LogWarning("Commands cannot find this controller by its state folder: {Error}", error.Message);
        }
    }

    private async Task StandAsync(string postgres)
    {
        Secret.Keep(ControllerAccess.TokenFileIn(_settings.StateFolder));
        for (TimeSpan pause = TimeSpan.Zero; ; await Task.Delay(pause, _time, _stopping.Token))
        {
            try
            {
                await (_started.Task.IsCompleted ? Task.CompletedTask : Term.RehearseAsync(_database, _time));
                using Leadership leadership = new(postgres);
                while (!leadership.TryTake())
                {
                    Say(LogLevel.Information, "Standing by: another controller is active");
                    await Task.Delay(PollPeriod, _time, _stopping.Token);
                }

                _log.LogInformation("Taking over as the active controller");
                _said = "";

                // One that lost the lock on its way in can still open the database after this one, and fence it.
                ControllerStore store = new(_database);
                Task<string> deposed = Task.WhenAny(leadership.Lost, store.Fenced).Unwrap();
                await ServeAsync(store, deposed);
                Say(LogLevel.Warning, $"No longer the active controller: {await deposed}");
                pause = TimeSpan.Zero;
            }
            catch (NpgsqlException error) when (error.IsTransient || _started.Task.IsCompleted)
            {
                Say(LogLevel.Warning, $"Waiting for the database {_database}: {error.GetBaseException().Message}");
                pause = PollPeriod;
            }
            catch (NpgsqlException error)
            {
                throw new IOFlowException($"cannot use the database {_database}: {error.Message}", error);
            }
            catch (Exception error) when (error is IOFlowException or IOException && _started.Task.IsCompleted)
            {
                Say(LogLevel.Error, $"Cannot take over: {error.Message}");
                pause = Yielding;
            }
        }
    }

    /// <summary>Says why it is not active, once for each reason.</summary>
    private void Say(LogLevel level, string reason)
    {
        if (reason != _said)
        {
            _log.Log(level, "{Reason}", _said = reason);
        }

        _started.TrySetResult();
    }
}
