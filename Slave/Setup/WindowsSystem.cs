using System.ComponentModel;
using System.Diagnostics;
using System.Runtime.InteropServices;
using System.Runtime.Versioning;
using System.ServiceProcess;
using IOFlow.Protocol;
using Microsoft.Win32;

namespace IOFlow.Slave.Setup;

/// <summary>The calls themselves. What to call, and in which order, is <see cref="MachineSetup"/>'s.</summary>
[SupportedOSPlatform("windows")]
internal sealed class WindowsSystem : ISystem
{
    private const uint AllManagerAccess = 0xF003F;
    private const uint AllServiceAccess = 0xF01FF;
    private const uint Unchanged = uint.MaxValue;
    private const int NoSuchService = 1060;

    private static readonly TimeSpan Patience = TimeSpan.FromMinutes(2);
    private static readonly TimeSpan Poll = TimeSpan.FromMilliseconds(50);

    public Version Version => Environment.OSVersion.Version;

    public bool IsX64 => RuntimeInformation.OSArchitecture == Architecture.X64;

    public bool IsElevated => Environment.IsPrivilegedProcess;

    public uint CodeIntegrity
    {
        get
        {
            // SYSTEM_CODEINTEGRITY_INFORMATION: its own length, and the options.
            const int SystemCodeIntegrityInformation = 103;
            uint[] information = [8, 0];
            int status = NtQuerySystemInformation(SystemCodeIntegrityInformation, information, 8, 0);
            return status >= 0
                ? information[1]
                : throw new IOFlowException($"cannot read the code integrity options: status {status:x8}");
        }
    }

    public object? Read(string key, string name) => Registry.GetValue($@"{Registry.LocalMachine}\{key}", name, null);

    public IEnumerable<string> Names(string key)
    {
        using RegistryKey? opened = Registry.LocalMachine.OpenSubKey(key);
        return opened?.GetValueNames() ?? [];
    }

    public void Write(string key, string name, object? value)
    {
        if (value is null)
        {
            using RegistryKey? opened = Registry.LocalMachine.OpenSubKey(key, writable: true);
            opened?.DeleteValue(name, throwOnMissingValue: false);
        }
        else
        {
            Registry.SetValue($@"{Registry.LocalMachine}\{key}", name, value);
        }
    }

    public void DeleteKey(string key) => Registry.LocalMachine.DeleteSubKeyTree(key, throwOnMissingSubKey: false);

    public void Define(ServiceDefinition service)
    {
        const uint NormalErrorControl = 1;
        using ServiceHandle manager = OpenManager();
        using ServiceHandle? existing = Open(manager, service.Name);
        if (existing is not null)
        {
            Check(
                ChangeServiceConfigW(existing, Unchanged, Unchanged, Unchanged, service.Command, 0, 0, 0, 0, 0, 0),
                $"change the service {service.Name}"
            );
            return;
        }

        bool isDriver = service.Group is not null;
        using ServiceHandle created = CreateServiceW(
            manager,
            service.Name,
            service.DisplayName,
            AllServiceAccess,
            (uint)(isDriver ? ServiceType.FileSystemDriver : ServiceType.Win32OwnProcess),
            (uint)ServiceStartMode.Automatic,
            NormalErrorControl,
            service.Command,
            service.Group,
            0,
            isDriver ? "FltMgr\0" : null,
            0,
            0
        );
        Check(!created.IsInvalid, $"create the service {service.Name}");
    }

    public bool IsRunning(string service) => StatusOf(service).State == ServiceControllerStatus.Running;

    public void Start(string service)
    {
        using ServiceHandle manager = OpenManager();
        using ServiceHandle opened = Open(manager, service) ?? throw new Win32Exception(NoSuchService);
        if (!IsRunning(service))
        {
            Check(StartServiceW(opened, 0, 0), $"start the service {service}");
        }

        if (Await(service, state => state != ServiceControllerStatus.StartPending) != ServiceControllerStatus.Running)
        {
            throw new IOFlowException(
                $"the service {service} stopped as it started; the Application log has the cause, under the source IOFlow"
            );
        }
    }

    public void Stop(string service)
    {
        Await(service, state => state != ServiceControllerStatus.StartPending);
        (ServiceControllerStatus state, int processId) = StatusOf(service);
        if (state == ServiceControllerStatus.Stopped)
        {
            return;
        }

        using Process? process = Process.GetProcessesByName("ioflow").FirstOrDefault(each => each.Id == processId);
        if (state != ServiceControllerStatus.StopPending)
        {
            const uint ControlStop = 1;
            using ServiceHandle manager = OpenManager();
            using ServiceHandle opened = Open(manager, service) ?? throw new Win32Exception(NoSuchService);
            Check(ControlService(opened, ControlStop, new int[7]), $"stop the service {service}");
        }

        Await(service, state => state == ServiceControllerStatus.Stopped);
        process?.WaitForExit(Patience);
    }

    public void Delete(string service)
    {
        using ServiceHandle manager = OpenManager();
        using ServiceHandle? opened = Open(manager, service);
        Check(opened is null || DeleteService(opened), $"delete the service {service}");
    }

    public (int ExitCode, string Output) Run(string program, params string[] arguments)
    {
        using Process process = Process.Start(
            new ProcessStartInfo(Path.Combine(Environment.SystemDirectory, program), arguments)
            {
                RedirectStandardOutput = true,
                RedirectStandardError = true,
            }
        )!;
        Task<string> errors = process.StandardError.ReadToEndAsync();
        string output = process.StandardOutput.ReadToEnd();
        process.WaitForExit();
        return (process.ExitCode, output + errors.Result);
    }

    private static void Check(bool succeeded, string attempt)
    {
        if (!succeeded)
        {
            Win32Exception cause = new(Marshal.GetLastPInvokeError());
            throw new IOFlowException($"cannot {attempt}: {cause.Message} (error {cause.NativeErrorCode})", cause);
        }
    }

    private static ServiceHandle OpenManager(uint access = AllManagerAccess)
    {
        ServiceHandle manager = OpenSCManagerW(0, 0, access);
        Check(!manager.IsInvalid, "open the Service Control Manager");
        return manager;
    }

    private static ServiceHandle? Open(ServiceHandle manager, string service, uint access = AllServiceAccess)
    {
        ServiceHandle opened = OpenServiceW(manager, service, access);
        Check(!opened.IsInvalid || Marshal.GetLastPInvokeError() == NoSuchService, $"open the service {service}");
        return opened.IsInvalid ? null : opened;
    }

    private static (ServiceControllerStatus State, int ProcessId) StatusOf(string service)
    {
        const uint Connect = 1;
        const uint QueryStatus = 4;
        using ServiceHandle manager = OpenManager(Connect);
        using ServiceHandle? opened = Open(manager, service, QueryStatus);
        if (opened is null)
        {
            return (ServiceControllerStatus.Stopped, 0);
        }

        // SERVICE_STATUS_PROCESS.
        int[] status = new int[9];
        Check(QueryServiceStatusEx(opened, 0, status, status.Length * sizeof(int), out _), $"query {service}");
        return ((ServiceControllerStatus)status[1], status[7]);
    }

    private static ServiceControllerStatus Await(string service, Func<ServiceControllerStatus, bool> isSettled)
    {
        for (Stopwatch waited = Stopwatch.StartNew(); ; Thread.Sleep(Poll))
        {
            ServiceControllerStatus state = StatusOf(service).State;
            if (isSettled(state))
            {
                return state;
            }

            if (waited.Elapsed > Patience)
            {
                throw new IOFlowException($"the service {service} is still {state} after {Patience.TotalSeconds} s");
            }
        }
    }

    [DllImport("ntdll", ExactSpelling = true)]
    private static extern int NtQuerySystemInformation(int kind, [In, Out] uint[] information, uint bytes, nint used);

    [DllImport("advapi32", ExactSpelling = true, SetLastError = true)]
    private static extern ServiceHandle OpenSCManagerW(nint machine, nint database, uint access);

    [DllImport("advapi32", CharSet = CharSet.Unicode, ExactSpelling = true, SetLastError = true)]
    private static extern ServiceHandle OpenServiceW(ServiceHandle manager, string name, uint access);

    [DllImport("advapi32", CharSet = CharSet.Unicode, ExactSpelling = true, SetLastError = true)]
    private static extern ServiceHandle CreateServiceW(
        ServiceHandle manager,
        string name,
        string displayName,
        uint access,
        uint type,
        uint start,
        uint errorControl,
        string command,
        string? group,
        nint tag,
        string? dependencies,
        nint account,
        nint password
    );

    [DllImport("advapi32", CharSet = CharSet.Unicode, ExactSpelling = true, SetLastError = true)]
    private static extern bool ChangeServiceConfigW(
        ServiceHandle service,
        uint type,
        uint start,
        uint errorControl,
        string command,
        nint group,
        nint tag,
        nint dependencies,
        nint account,
        nint password,
        nint displayName
    );

    [DllImport("advapi32", ExactSpelling = true, SetLastError = true)]
    private static extern bool StartServiceW(ServiceHandle service, uint count, nint arguments);

    [DllImport("advapi32", ExactSpelling = true, SetLastError = true)]
    private static extern bool ControlService(ServiceHandle service, uint control, [Out] int[] status);

    [DllImport("advapi32", ExactSpelling = true, SetLastError = true)]
    private static extern bool QueryServiceStatusEx(
        ServiceHandle service,
        int level,
        [Out] int[] status,
        int bytes,
        out int needed
    );

    [DllImport("advapi32", ExactSpelling = true, SetLastError = true)]
    private static extern bool DeleteService(ServiceHandle service);

    [DllImport("advapi32", ExactSpelling = true)]
    private static extern bool CloseServiceHandle(nint handle);

    private sealed class ServiceHandle() : SafeHandle(0, ownsHandle: true)
    {
        public override bool IsInvalid => handle == 0;

        protected override bool ReleaseHandle() => CloseServiceHandle(handle);
    }
}
