using IOFlow.Protocol;
using IOFlow.Slave.Setup;

namespace IOFlow.Tests.Installer;

/// <summary>Windows Server 2022 with test signing on: its registry and services, and netcfg's effect on them.</summary>
internal sealed class FakeSystem : ISystem
{
    public Version Version { get; set; } = new(10, 0, 20348);

    public bool IsX64 { get; set; } = true;

    public bool IsElevated { get; set; } = true;

    public uint CodeIntegrity { get; set; } = 3;

    public Dictionary<(string Key, string Name), object> Registry { get; } = [];

    public Dictionary<string, string> Services { get; } = [];

    public HashSet<string> Running { get; } = [];

    public List<string> Commands { get; } = [];

    /// <summary>A service or a program that fails the next time that it is started.</summary>
    public string? Failing { get; set; }

    /// <summary>All that set-up can change, but for the firewall.</summary>
    public string[] State =>
        [
            .. Registry
                .Select(value => $"{value}")
                .Concat(Services.Select(service => $"{service}"))
                .Concat(Running)
                .Order(),
        ];

    public object? Read(string key, string name) => Registry.GetValueOrDefault((key, name));

    public IEnumerable<string> Names(string key) =>
        Registry.Keys.Where(value => value.Key == key).Select(value => value.Name);

    public void Write(string key, string name, object? value)
    {
        Registry.Remove((key, name));
        if (value is not null)
        {
            Registry.Add((key, name), value);
        }
    }

    public void DeleteKey(string key) =>
        Registry
            .Keys.Where(value => $@"{value.Key}\".StartsWith($@"{key}\", StringComparison.Ordinal))
            .ToList()
            .ForEach(value => Registry.Remove(value));

    public void Define(ServiceDefinition service) => Services[service.Name] = service.Command;

    public bool IsRunning(string service) => Running.Contains(service);

    public void Start(string service)
    {
        Assert.Contains(service, Services.Keys);
        Running.Add(
            Fails(service) ? throw new IOFlowException($"cannot start the service {service} (error 577)") : service
        );
    }

    public void Stop(string service) => Running.Remove(service);

    public void Delete(string service)
    {
        Assert.DoesNotContain(service, Running);
        Services.Remove(service);
        DeleteKey($@"{DriverSetup.Services}\{service}");
    }

    public (int ExitCode, string Output) Run(string program, params string[] arguments)
    {
        Commands.Add($"{program} {string.Join(' ', arguments)}");
        if (Fails(program))
        {
            return (1, "It failed.\r\n");
        }

        if (program == "netcfg.exe")
        {
            DeleteKey($@"{DriverSetup.Services}\ioflownet");
            Write($@"{DriverSetup.Services}\ioflownet", "Type", arguments[0] == "-l" ? 1 : null);
        }

        return (0, "");
    }

    private bool Fails(string name)
    {
        bool fails = Failing == name;
        Failing = fails ? null : Failing;
        return fails;
    }
}
