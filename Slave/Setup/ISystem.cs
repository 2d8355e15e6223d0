namespace IOFlow.Slave.Setup;

/// <summary>All that set-up and preflight ask of Windows, but for WMI. Keys are under HKEY_LOCAL_MACHINE.</summary>
internal interface ISystem
{
    Version Version { get; }

    bool IsX64 { get; }

    bool IsElevated { get; }

    /// <summary>The CODEINTEGRITY_OPTION bits that Windows has booted with.</summary>
    uint CodeIntegrity { get; }

    /// <summary>A string or an int. Null if there is no such key or value.</summary>
    object? Read(string key, string name);

    /// <summary>The names of a key's values; none if there is no such key.</summary>
    IEnumerable<string> Names(string key);

    /// <param name="value">A string or an int; null deletes the value, if it is there.</param>
    void Write(string key, string name, object? value);

    void DeleteKey(string key);

    /// <summary>Creates the service, or changes its command and keeps the rest.</summary>
    void Define(ServiceDefinition service);

    bool IsRunning(string service);

    /// <summary>Returns when it runs, and throws if it does not come to.</summary>
    void Start(string service);

    /// <summary>Returns when its files are free. A service that is stopped or absent is no error.</summary>
    void Stop(string service);

    /// <summary>A service that is absent is no error.</summary>
    void Delete(string service);

    /// <param name="program">A path under System32.</param>
    (int ExitCode, string Output) Run(string program, params string[] arguments);
}

/// <param name="Group">A minifilter's load order group; null for a program.</param>
internal sealed record ServiceDefinition(string Name, string DisplayName, string Command, string? Group = null);
