namespace IOFlow.Lab.Faults;

/// <summary>One thing that goes wrong, and its end.</summary>
/// <param name="End">Returns at the recovery: a process has been started, a link is up, or PostgreSQL takes connections.</param>
public sealed record Fault(string Name, Func<Task> Begin, Func<Task> End)
{
    public const int Kinds = 12;

    /// <summary>The standby must take over.</summary>
    public bool Deposes { get; init; }

    /// <summary>No change can be stored while it lasts.</summary>
    public bool StopsChanges { get; init; }

    /// <summary>The second controller and the second host are never killed, so that a leak in them would show.</summary>
    public static Fault Of(int kind, Cluster cluster, Machine active, Random random)
    {
        T Any<T>(params T[] some) => some[random.Next(some.Length)];
        Machine controller = random.Next(4) == 0 ? cluster.Controllers.Single(each => each != active) : active;
        Machine slave = Any(cluster.Slaves);
        Machine mortal = Any(cluster.Slaves[..2]);
        Machine anyone = Any([.. cluster.Controllers, .. cluster.Slaves]);
        return kind switch
        {
            0 => Kill(cluster.Controllers[0]) with { Deposes = active == cluster.Controllers[0] },
            1 => Pause(controller) with { Deposes = controller == active },
            2 => Cut(controller) with { Deposes = controller == active },
            3 => Kill(mortal),
            4 => Pause(slave),
            5 => Cut(slave),
            6 => Stop(cluster.Postgres, Any(Signal.Interrupt, Signal.Quit)),
            7 => Cut(cluster.Database) with { StopsChanges = true },
            8 => new($"fill the state folder of {anyone.Name}", anyone.FillStateAsync, Done(anyone.FreeState)),
            9 => Corrupt(mortal, random),
            10 => Reboot(cluster.Slaves[3], random),
            _ => Step(anyone, TimeSpan.FromMinutes(Any(-1, 1) * Any(1, 60, 1440 * 40, 1440 * 3650))),
        };
    }

    private static Func<Task> Done(Action action) =>
        () =>
        {
            action();
            return Task.CompletedTask;
        };

    private static Fault Kill(Machine machine) =>
        new(
            $"kill {machine.Name}",
            () => machine.Service.StopAsync(Signal.Kill),
            Done(() => machine.Starting = machine.StartAsync())
        );

    private static Fault Pause(Machine machine) =>
        new(
            $"pause {machine.Name}",
            Done(() => machine.Service.Send(Signal.Stop)),
            Done(() => machine.Service.Send(Signal.Continue))
        );

    private static Fault Cut(Machine machine) => new($"cut off {machine.Name}", machine.CutAsync, machine.MendAsync);

    private static Fault Stop(Postgres postgres, Signal how) =>
        new(
            $"stop PostgreSQL {(how == Signal.Quit ? "abruptly" : "cleanly")}",
            () => postgres.Server.StopAsync(how),
            postgres.StartAsync
        )
        {
            StopsChanges = true,
        };

    private static Fault Corrupt(Machine machine, Random random) =>
        Kill(machine) with
        {
            Name = $"kill {machine.Name} and corrupt its cache",
            Begin = async () =>
            {
                await machine.Service.StopAsync(Signal.Kill);
                machine.CorruptCache(random);
            },
        };

    // Files that are open on a stage fail with it, so this host has no load.
    private static Fault Reboot(Machine machine, Random random)
    {
        Fault ofSlave = random.Next(2) == 0 ? Kill(machine) : Corrupt(machine, random);
        return ofSlave with
        {
            Name = $"{ofSlave.Name}, with its stage",
            Begin = async () =>
            {
                await ofSlave.Begin();
                machine.KillStage();
            },
        };
    }

    // The clock stays wrong until its next step.
    private static Fault Step(Machine machine, TimeSpan step) =>
        new($"set the clock of {machine.Name} off by {step}", Done(() => machine.StepClock(step)), Done(() => { }));
}
