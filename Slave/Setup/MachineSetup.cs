using System.Net;
using System.Runtime.Versioning;
using IOFlow.Protocol;
using IOFlow.Slave.Windows;

namespace IOFlow.Slave.Setup;

/// <param name="Changes">By the options' names. A null value leaves that setting as it is.</param>
/// <param name="ErrorsOf">What a service would say of the arguments that it is to be started with.</param>
public sealed record SetupRequest(
    IReadOnlyDictionary<string, string?> Changes,
    Func<string[], IEnumerable<string>> ErrorsOf
)
{
    public string? JoinToken { internal get; init; }

    public bool SkipsPreflight { get; init; }
}

/// <summary>Gives a Windows machine the drivers, services and firewall rules of its roles, and takes away the others.</summary>
public sealed class MachineSetup
{
    public const string SlaveService = "IOFlowSlave";
    public const string ControllerService = "IOFlowController";
    public const int DefaultProbePort = 7462;

    private readonly ISystem _system;
    private readonly Preflight _preflight;
    private readonly DriverSetup _drivers;
    private readonly string _program;
    private readonly string _data;
    private readonly Action<string> _report;

    /// <param name="programs">The folder of ioflow.exe, with the driver package in "drivers".</param>
    /// <param name="data">The parent of the state folders.</param>
    internal MachineSetup(ISystem system, IMachine machine, string programs, string data, Action<string> report)
    {
        (_system, _program, _data, _report) = (system, Path.Combine(programs, "ioflow.exe"), data, report);
        _drivers = new DriverSetup(system, Path.Combine(programs, "drivers"), report);
        _preflight = new Preflight(system, machine, Path.Combine(programs, "drivers"));
    }

    /// <summary>A failover takes less.</summary>
    internal TimeSpan JoinPatience { get; init; } = TimeSpan.FromSeconds(20);

    private string ControllerFolder => Path.Combine(_data, "controller");

    [SupportedOSPlatform("windows")]
    public static MachineSetup OfThisMachine(Action<string> report) =>
        new(
            new WindowsSystem(),
            new WindowsMachine(),
            AppContext.BaseDirectory,
            Path.GetDirectoryName(StateFolder.DefaultOf("slave"))!,
            report
        );

    /// <param name="roles">Null for those that the machine has; or, if it has only the tools, for a host and file server.</param>
    public IReadOnlyList<Finding> Check(MachineRoles? roles) =>
        _preflight.Run(
            roles
                ?? (
                    _system.Read(SetupSettings.Key, "roles") is string saved && RoleNames.Parse(saved) != 0
                        ? RoleNames.Parse(saved)
                        : MachineRoles.Stages
                )
        );

    /// <summary>All or nothing: if a step fails, the machine goes back to its earlier settings.</summary>
    public async Task ApplyAsync(SetupRequest request)
    {
        RequireElevation();
        SetupSettings before = SetupSettings.Load(_system, ControllerFolder);
        SetupSettings wanted = before.With(request.Changes);
        Validate(wanted, request);

        // An upgrade that changes nothing about the controller does not need it to be up.
        bool joins =
            wanted.HasSlave
            && (
                request.JoinToken is not null
                || !before.HasSlave
                || ((string[])["controller", "fingerprint", "host"]).Any(name => before[name] != wanted[name])
            );
        if (joins && !wanted.HasController)
        {
            await JoinAsync(wanted, request.JoinToken);
        }

        try
        {
            await ConvergeAsync(wanted, before, joins && wanted.HasController, request.JoinToken);
        }
        catch (Exception error)
        {
            _report($"Failed: {error.Message}");
            _report("Going back to the earlier settings");
            try
            {
                await ConvergeAsync(before, wanted, joins: false, token: null);
            }
            catch (Exception second)
            {
                _report($"That failed too: {second.Message}");
            }

            throw;
        }
    }

    /// <summary>Frees the files, for an upgrade. <see cref="ApplyAsync"/> starts everything again.</summary>
    public void Stop()
    {
        RequireElevation();
        _report("Stopping the services, and unloading the driver");
        _system.Stop(SlaveService);
        _system.Stop(ControllerService);
        _system.Stop(DriverSetup.Minifilter);
    }

    public async Task RemoveAsync(bool withData)
    {
        RequireElevation();
        _report("Removing the services, the drivers and the settings");
        SetupSettings before = SetupSettings.Load(_system, ControllerFolder);
        await ConvergeAsync(SetupSettings.Empty, before, joins: false, token: null);
        if (withData && Directory.Exists(_data))
        {
            _report($"Deleting {_data}");
            Directory.Delete(_data, recursive: true);
        }
    }

    private void RequireElevation()
    {
        if (!_system.IsElevated)
        {
            throw new IOFlowException("set-up needs an administrator; run it from an elevated prompt");
        }
    }

    private void Validate(SetupSettings wanted, SetupRequest request)
    {
        _drivers.Check(wanted);
        List<string> errors =
        [
            .. request.ErrorsOf(wanted.SlaveArguments),
            .. request.ErrorsOf(wanted.ControllerArguments),
        ];
        if (wanted.HasSlave && !wanted.HasController && wanted["controller"] is null)
        {
            errors.Add("a host or file server needs its controller's address: --controller, or CONTROLLER for the MSI");
        }

        if (wanted.HasController && wanted["port"] is { } port && port.Trim('0').Length == 0)
        {
            errors.Add("a service needs a port that hosts can know, so not 0");
        }

        errors.AddRange(
            from name in (string[])["certificate", "key"]
            where wanted.HasController && wanted[name] is { } file && !(Path.IsPathRooted(file) && File.Exists(file))
            select $"the {name} '{wanted[name]}' is not the full path of a file"
        );
        if (errors.Count == 0 && !request.SkipsPreflight)
        {
            IReadOnlyList<Finding> findings = _preflight.Run(wanted.Roles);
            foreach (Finding warning in findings.Where(finding => finding.Result == Verdict.Warning))
            {
                _report($"Warning: {warning.Detail}");
            }

            errors.AddRange(findings.Where(each => each.Result == Verdict.Fail).Select(each => each.Detail));
        }

        if (errors.Count > 0)
        {
            throw new IOFlowException(string.Join("; ", errors));
        }
    }

    private Task JoinAsync(SetupSettings settings, string? token)
    {
        _report($"Joining the controller at {settings["controller"]}");
        ControllerAccess access = new(
            ControllerAddress.Parse(settings["controller"]!),
            Fingerprint.Parse(settings["fingerprint"] ?? "")
        );
        string host = settings["host"] ?? Environment.MachineName;
        return Joining.JoinAsync(new(host, Path.Combine(_data, "slave"), access) { JoinToken = token }, JoinPatience);
    }

    /// <summary>Any step may have been done already, so this also mends a set-up that stopped halfway.</summary>
    /// <param name="joins">Whether to join once this machine's own controller is up.</param>
    private async Task ConvergeAsync(SetupSettings wanted, SetupSettings before, bool joins, string? token)
    {
        _system.Stop(SlaveService);
        _system.Stop(ControllerService);
        wanted.SaveDatabase(ControllerFolder);
        if (wanted.HasSlave)
        {
            _drivers.InstallMinifilter(wanted.Roles);
        }
        else
        {
            _drivers.RemoveMinifilter();
        }

        _drivers.AllowTags(wanted.Roles.HasFlag(MachineRoles.FileServer));
        if (wanted.HasNetworkDriver)
        {
            _drivers.InstallNetwork(wanted);
        }
        else if (before.HasNetworkDriver)
        {
            _drivers.RemoveNetwork();
        }

        OpenPort("IOFlow controller", "TCP", ControllerPortOf(wanted), ControllerPortOf(before));
        OpenPort("IOFlow probes", "UDP", ProbePortOf(wanted), ProbePortOf(before));
        Serve(ControllerService, "IOFlow controller", wanted.HasController ? wanted.ControllerArguments : null);
        SetupSettings slave = wanted;
        if (wanted is { HasSlave: true, HasController: true } && wanted["controller"] is null)
        {
            slave = WithOwnController(wanted);
            (joins, token) = (true, ControllerAccess.TokenIn(ControllerFolder));
        }

        if (joins)
        {
            await JoinAsync(slave, token);
        }

        Serve(SlaveService, "IOFlow slave", wanted.HasSlave ? slave.SlaveArguments : null);
        wanted.Save(_system);
        if (wanted.Roles == MachineRoles.None)
        {
            _system.DeleteKey($@"{DriverSetup.Services}\EventLog\Application\IOFlow");
        }
    }

    private SetupSettings WithOwnController(SetupSettings settings)
    {
        ControllerAccess own = File.Exists(ControllerAddress.FileIn(ControllerFolder))
            ? ControllerAccess.In(ControllerFolder)
            : throw new IOFlowException(
                "this machine's controller is a standby, so name both controllers for its slave"
            );
        return settings.With([new("controller", $"{own.Addresses[0]}"), new("fingerprint", own.Fingerprints[0])]);
    }

    /// <param name="arguments">Null removes the service.</param>
    private void Serve(string service, string displayName, string[]? arguments)
    {
        if (arguments is null)
        {
            _system.Delete(service);
            return;
        }

        _report($"Starting the service {service}");
        _system.Define(new(service, displayName, Commands.Line(_program, arguments)));
        _system.Start(service);

        // Only now, so that Windows does not restart one that has failed to start behind the rollback's back.
        _system.Require("sc.exe", "failure", service, "reset=", "86400", "actions=", "restart/5000");
        _system.Write($@"{DriverSetup.Services}\{service}", "FailureActionsOnNonCrashFailures", 1);
    }

    private static string? ControllerPortOf(SetupSettings settings) =>
        settings.HasController ? settings["port"] ?? $"{ControllerAddress.DefaultPort}" : null;

    private static string? ProbePortOf(SetupSettings settings) =>
        settings.HasSlave && settings["probes"] is { } probes
            ? $"{(IPEndPoint.Parse(probes).Port is > 0 and int port ? port : DefaultProbePort)}"
            : null;

    /// <summary>A rule that stays the same is left alone, since an administrator may have narrowed it.</summary>
    private void OpenPort(string rule, string protocol, string? port, string? portBefore)
    {
        if (port == portBefore)
        {
            return;
        }

        // This fails if there is no such rule, which is as good.
        _system.Run("netsh.exe", "advfirewall", "firewall", "delete", "rule", $"name={rule}");
        if (port is not null)
        {
            string[] settings =
            [
                "dir=in",
                "action=allow",
                $"program={_program}",
                $"protocol={protocol}",
                $"localport={port}",
            ];
            (int exitCode, string output) = _system.Run(
                "netsh.exe",
                ["advfirewall", "firewall", "add", "rule", $"name={rule}", .. settings]
            );
            _report(
                exitCode == 0
                    ? $"Opened {protocol} port {port} in Windows Firewall"
                    : $"Warning: cannot open {protocol} port {port} in Windows Firewall: {output.Trim()}"
            );
        }
    }
}
