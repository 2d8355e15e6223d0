using IOFlow.Protocol;
using IOFlow.Protocol.Control;
using IOFlow.Protocol.Wire;
using IOFlow.Slave.Fuse;
using IOFlow.Slave.Windows;

namespace IOFlow.Slave;

/// <summary>
/// A host's emergency switch: an empty file in the slave's state folder, which outlasts a reboot and needs neither a
/// controller nor disk space. The slave answers with a second file once its stages follow.
/// </summary>
public sealed class BypassSwitch(string stateFolder)
{
    private static readonly TimeSpan Period = TimeSpan.FromMilliseconds(250);
    private static readonly TimeSpan Patience = TimeSpan.FromSeconds(5);

    private readonly string _wanted = Path.Combine(stateFolder, "bypass");
    private readonly string _followed = Path.Combine(stateFolder, "bypass.done");
    private readonly object _oneTimer = new();
    private Task _nextLook = Task.CompletedTask;

    public bool IsOn => File.Exists(_wanted);

    /// <summary>The usual folder, unless a slave has only run in the one beside it, as under the Debian unit ioflow-slave.</summary>
    public static string StateFolderNear(string usual) =>
        !File.Exists(LockIn(usual)) && File.Exists(LockIn($"{usual}-slave")) ? $"{usual}-slave" : usual;

    /// <summary>Returns when the stages follow. With no slave running, it tells them itself.</summary>
    /// <returns>False if it has found neither a slave nor a stage.</returns>
    public async Task<bool> SetAsync(bool on)
    {
        try
        {
            File.GetAttributes(LockIn(stateFolder));
        }
        catch (IOException error)
        {
            throw new IOFlowException(
                $"no slave has run with the state folder {stateFolder}; name it with --state",
                error
            );
        }

        Mark(_wanted, on);
        if (TryClaim(out string obstacle) is { } claim)
        {
            using (claim)
            {
                bool found = await TellStagesAsync(on);
                Confirm(on);
                return found;
            }
        }

        for (long start = TimeProvider.System.GetTimestamp(); File.Exists(_followed) != on; await Task.Delay(20))
        {
            if (TimeProvider.System.GetElapsedTime(start) > Patience)
            {
                throw new IOFlowException($"the switch is set, but no slave has confirmed it; {obstacle}");
            }
        }

        return true;
    }

    /// <summary>All who wait share one timer, so that an idle host wakes seldom.</summary>
    internal Task NextLookAsync(TimeProvider time, CancellationToken cancellation)
    {
        lock (_oneTimer)
        {
            return (
                _nextLook = _nextLook.IsCompleted ? Task.Delay(Period, time, CancellationToken.None) : _nextLook
            ).WaitAsync(cancellation);
        }
    }

    internal void Confirm(bool on) => Mark(_followed, on);

    private static string LockIn(string folder) => Path.Combine(folder, "slave.lock");

    private static void Mark(string path, bool present)
    {
        if (present && !File.Exists(path))
        {
            File.Create(path).Dispose();
        }
        else if (!present && File.Exists(path))
        {
            File.Delete(path);
        }
    }

    private static DriverConnection? TryDriver(Role role)
    {
        try
        {
            return SlaveService.ConnectToDriver(role, _ => { });
        }
        catch (IOException error) when (error.HResult is DriverErrors.NotLoaded or DriverErrors.RoleOff)
        {
            return null;
        }
    }

    private IDisposable? TryClaim(out string obstacle)
    {
        obstacle = "see the slave's log, or end its process and repeat this command";
        try
        {
            return StateFolder.Claim(stateFolder, "slave");
        }
        catch (IOFlowException error)
        {
            // A slave that is running follows the switch even in a folder in which it could not start again.
            obstacle = error.InnerException is IOException ? obstacle : error.Message;
            return null;
        }
    }

    private async Task<bool> TellStagesAsync(bool on)
    {
        bool found = false;
        IEnumerable<IStageConnection?> stages = OperatingSystem.IsWindows()
            ? new[] { Role.Client, Role.Server, Role.Guest, Role.Network }.Select(TryDriver)
            : RuleCache
                .KeysIn(stateFolder)
                .Select(key => SocketConnection.TryConnect(FuseStage.SocketOf(key), _ => { }));
        foreach (IStageConnection stage in stages.OfType<IStageConnection>())
        {
            found = true;
            using (stage)
            {
                if (
                    (await stage.CallAsync(StageCalls.SetBypass(on), CancellationToken.None)).Status
                    != StageStatusCode.Ok
                )
                {
                    throw new IOFlowException("a stage is of a version that has no bypass");
                }
            }
        }

        return found;
    }
}
