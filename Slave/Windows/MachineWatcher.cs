using Google.Protobuf;
using IOFlow.Policies.Language;
using IOFlow.Protocol;
using IOFlow.Protocol.Control;
using Microsoft.Extensions.Logging;

namespace IOFlow.Slave.Windows;

/// <summary>
/// Keeps the survey of the machine current, and on disk: a slave that starts while WMI is down must not tell the driver
/// that there is nothing to govern.
/// </summary>
internal sealed class MachineWatcher : IDisposable
{
    private static readonly TimeSpan PollPeriod = TimeSpan.FromSeconds(2);
    private static readonly TimeSpan FullPeriod = TimeSpan.FromSeconds(30);
    private static readonly TimeSpan StartPatience = TimeSpan.FromSeconds(10);

    private readonly CancellationTokenSource _stopping = new();
    private readonly TaskCompletionSource _surveyed = NewSignal();
    private readonly Dictionary<string, Task> _sought = [];
    private readonly Surveyor _surveyor;
    private readonly string _path;
    private readonly TimeProvider _time;
    private readonly ILogger _log;
    private TaskCompletionSource _changed = NewSignal();
    private TaskCompletionSource _wanted = NewSignal();
    private TaskCompletionSource _nextPoll = NewSignal();

    private MachineWatcher(IMachine machine, SlaveOptions options, TimeProvider time, ILogger log)
    {
        (_surveyor, _path, _time, _log) = (
            new(machine, options, log),
            Path.Combine(options.StateFolder, "machine.survey"),
            time,
            log
        );
        CancellationToken stopping = _stopping.Token;
        Failure = Task.Run(() => RunAsync(stopping));
    }

    /// <summary>Replaced when anything changes, and never altered.</summary>
    public Survey Survey { get; private set; } = new() { Inventory = new() };

    public Task NextChange => _changed.Task;

    public Task Failure { get; }

    /// <summary>Returns after the first survey or, if WMI hangs, with the saved one.</summary>
    public static async Task<MachineWatcher> StartAsync(
        IMachine machine,
        SlaveOptions options,
        TimeProvider time,
        ILogger log
    )
    {
        MachineWatcher watcher = new(machine, options, time, log);
        await watcher
            ._surveyed.Task.WaitAsync(StartPatience, time)
            .ConfigureAwait(ConfigureAwaitOptions.SuppressThrowing);
        return watcher;
    }

    /// <summary>Polls at once for a VM that the survey lacks; only the first time, since it may be another host's.</summary>
    public Task FindVmAsync(string sid)
    {
        lock (_sought)
        {
            if (!_sought.TryGetValue(sid, out Task? search))
            {
                bool known = Survey.Inventory.Vms.Any(vm => Identity.OfVm(Guid.Parse(vm.Id)) == sid);
                _sought[sid] = search = known ? Task.CompletedTask : _nextPoll.Task;
                _ = known || _wanted.TrySetResult();
            }

            return search;
        }
    }

    /// <summary>Does not wait for a query under way, which cannot be cancelled.</summary>
    public void Dispose()
    {
        lock (_stopping)
        {
            _stopping.Cancel();
        }
    }

    private static TaskCompletionSource NewSignal() => new(TaskCreationOptions.RunContinuationsAsynchronously);

    private async Task RunAsync(CancellationToken stopping)
    {
        Survey = _surveyor.WithNtPaths(Load());
        long? lastFull = null;
        while (!stopping.IsCancellationRequested)
        {
            TaskCompletionSource poll;
            lock (_sought)
            {
                (poll, _nextPoll, _wanted) = (_nextPoll, NewSignal(), NewSignal());
            }

            bool full = lastFull is not { } last || _time.GetElapsedTime(last) >= FullPeriod;
            Publish(_surveyor.Next(Survey, full));
            poll.SetResult();
            if (full)
            {
                Publish(_surveyor.WithAccount(Survey));
                lastFull = _time.GetTimestamp();
                _surveyed.TrySetResult();
                Publish(_surveyor.WithSizes(Survey));
            }

            await _wanted
                .Task.WaitAsync(PollPeriod, _time, stopping)
                .ConfigureAwait(ConfigureAwaitOptions.SuppressThrowing);
        }
    }

    private Survey Load()
    {
        try
        {
            Survey saved = File.Exists(_path) ? Survey.Parser.ParseFrom(File.ReadAllBytes(_path)) : Survey;
            return saved.Inventory?.Vms.All(vm => Guid.TryParse(vm.Id, out _)) == true
                ? saved
                : throw new IOException("it is not a slave's survey");
        }
        catch (Exception error) when (error is IOException or UnauthorizedAccessException)
        {
            _log.LogWarning(SlaveEvents.StateFile, "Ignoring {Path}: {Error}", _path, error.Message);
            return Survey;
        }
    }

    private void Publish(Survey survey)
    {
        // Once disposed, the state folder may be another slave's.
        lock (_stopping)
        {
            if (survey.Equals(Survey) || _stopping.IsCancellationRequested)
            {
                return;
            }

            Survey = survey;
            Interlocked.Exchange(ref _changed, NewSignal()).SetResult();
            try
            {
                StateFolder.Replace(_path, survey.ToByteArray());
            }
            catch (Exception error) when (error is IOException or UnauthorizedAccessException)
            {
                _log.LogWarning(SlaveEvents.StateFile, "Cannot save {Path}: {Error}", _path, error.Message);
            }
        }
    }
}
