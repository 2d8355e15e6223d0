namespace IOFlow.Lab.Faults;

/// <summary>A network namespace on the cluster's switch, with a state folder on a small tmpfs and a wall clock of its own.</summary>
public sealed class Machine
{
    private readonly Deployment _lab;
    private readonly NetworkNamespace _switch;

    private Machine(Deployment lab, NetworkNamespace @switch, NetworkNamespace network, string name, string address) =>
        (_lab, _switch, Network, Name, Address) = (lab, @switch, network, name, address);

    public string Name { get; }

    public string Address { get; }

    public NetworkNamespace Network { get; }

    public string State => _lab.PathOf($"{Name}-state");

    /// <summary>Of the controller or the slave that it runs.</summary>
    public string[] Arguments { get; set; } = [];

    public Child Service { get; private set; } = null!;

    /// <summary>Of a restart that was not waited for.</summary>
    public Task Starting { get; set; } = Task.CompletedTask;

    private string ClockFile => _lab.PathOf($"{Name}.clock");

    public static async Task<Machine> CreateAsync(Deployment lab, NetworkNamespace @switch, string name, string address)
    {
        Machine machine = new(lab, @switch, await NetworkNamespace.CreateAsync(lab), name, address);
        await @switch.RunAsync(
            "sh",
            "-ec",
            $"ip link add {name} type veth peer name eth0 netns {machine.Network.Id}; ip link set {name} master switch up"
        );
        await machine.Network.RunAsync("sh", "-ec", $"ip address add {address}/24 dev eth0; ip link set eth0 up");
        await lab.RunAsync(
            "mount",
            "-t",
            "tmpfs",
            "-o",
            "size=1m",
            "state",
            Directory.CreateDirectory(machine.State).FullName
        );
        machine.StepClock(TimeSpan.Zero);
        return machine;
    }

    public Task StartAsync()
    {
        Service = Network.Start([
            "env",
            $"LD_PRELOAD={Deployment.Programs}/libioflow-stepped-clock.so",
            $"IOFLOW_CLOCK_STEP={ClockFile}",
            $"{Deployment.Programs}/ioflow",
            .. Arguments,
            "--state",
            State,
        ]);
        return _lab.ReadyAsync(Service);
    }

    /// <summary>Packets vanish, and the machine sees no sign of it.</summary>
    public Task CutAsync() => _switch.RunAsync("ip", "link", "set", Name, "nomaster");

    public Task MendAsync() => _switch.RunAsync("ip", "link", "set", Name, "master", "switch");

    /// <param name="step">From the true time.</param>
    public void StepClock(TimeSpan step)
    {
        using FileStream file = new(ClockFile, FileMode.OpenOrCreate, FileAccess.Write, FileShare.ReadWrite);
        file.Write(BitConverter.GetBytes((long)step.TotalSeconds));
    }

    public async Task FillStateAsync()
    {
        Child filler = _lab.Start("dd", "if=/dev/zero", $"of={State}/filler", "bs=4k", "count=1024");
        if (await filler.Exited == 0)
        {
            throw new InvalidOperationException($"{State} did not fill");
        }
    }

    public void FreeState() => File.Delete($"{State}/filler");

    public void KillStage() => Child.Send(_lab.StageProcesses()[_lab.PathOf(Name)], Signal.Kill);

    public void CorruptCache(Random random)
    {
        using FileStream cache = File.Open(Directory.GetFiles(State, "stage-*.rules").Single(), FileMode.Open);
        long at = random.NextInt64(cache.Length);
        if (random.Next(2) == 0)
        {
            cache.SetLength(at);
            return;
        }

        cache.Position = at;
        int was = cache.ReadByte();
        cache.Position = at;
        cache.WriteByte((byte)(was ^ (1 << random.Next(8))));
    }
}
