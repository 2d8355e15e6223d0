using IOFlow.Lab;

namespace IOFlow.Bench;

/// <summary>The IOFlow paper's Figure 8 at a hundredth of its rates: four tenants, each with a VM on each of two hosts.</summary>
internal static class Demo
{
    private const int CapacityMegabytes = 68;
    private const int Seconds = 6;

    // Tables 4 and 5 of the paper. Index is the aggressor.
    private static readonly Tenant[] Tenants =
    [
        new("Index", 8, 32, "rw=randrw rwmixread=75 bssplit=4k/50:64k/50"),
        new("Data", 8, 8, "rw=randrw rwmixread=61 bs=8k"),
        new("Message", 25, 8, "rw=randrw rwmixread=56 bssplit=4k/50:64k/50"),
        new("Log", 15, 8, "rw=rw rwmixread=1 bssplit=512/50:64k/50"),
    ];

    public static async Task RunAsync(Deployment lab)
    {
        Progress($"Starting an emulated disk of {CapacityMegabytes} MB/s");
        string disk = await lab.SlowDiskAsync("disk", 50_000, CapacityMegabytes);
        Progress($"1/3 IOFlow off: eight fio jobs straight at the disk, {Seconds} s");
        double[] off = await MeasureAsync(lab, Tenants, disk, disk);

        Progress("Starting a controller, a server stage and two client stages, each stage with its own slave");
        await lab.TwoHostsAsync(disk);
        IEnumerable<string> policies = Tenants.Select(
            (tenant, i) =>
                $"  - {{ name: {tenant.Name}, match: {{ vms: [vm{(2 * i) + 1}..{(2 * i) + 2}] }}, min: {tenant.Floor} MB/s }}"
        );
        string policy =
            $"spare: by-min\nshares: {{ X: {{ capacity: {CapacityMegabytes} MB/s }} }}\npolicies:\n{string.Join('\n', policies)}";
        Progress($"Applying:\n\n{policy}\n");
        await lab.IOFlow("apply", lab.Write("policy.yaml", Deployment.Policy(policy)), "--state", lab.State)
            .SucceedAsync();
        Progress($"2/3 IOFlow on, {Seconds} s");
        double[] on = await MeasureAsync(lab, Tenants, lab.PathOf("host1"), lab.PathOf("host2"));
        Progress($"3/3 IOFlow on, with Index idle, {Seconds} s");
        double[] idle = await MeasureAsync(lab, Tenants[1..], lab.PathOf("host1"), lab.PathOf("host2"));

        Print([.. Tenants.Select(tenant => (tenant.Name, (double)tenant.Floor))], [off, on, idle]);
        Console.WriteLine(
            $"\nfio's byte counts, through FUSE stages on Linux, on an emulated disk. Forced releases: {await lab.ForcedReleasesAsync()}."
        );
    }

    /// <param name="phases">Each tenant's MB/s with IOFlow off, with it on, and with Index idle.</param>
    public static void Print((string Name, double Floor)[] tenants, double[][] phases)
    {
        Console.WriteLine($"\n{"MB/s",-8}{"Guarantee",10}{"IOFlow off",17}{"IOFlow on",17}{"Index idle",17}");
        foreach (((string name, double floor), int i) in tenants.Select((tenant, i) => (tenant, i)))
        {
            string Cell(double[] rates) =>
                rates[i] == 0 ? $"{"idle",17}" : $"{rates[i],10:0.0} {(rates[i] >= floor ? "met" : "MISSED"),6}";
            Console.WriteLine($"{name,-8}{floor,10:0.0}{string.Concat(phases.Select(Cell))}");
        }

        Console.WriteLine(
            $"{"Total",-8}{tenants.Sum(tenant => tenant.Floor),10:0.0}{phases[0].Sum(),10:0.0}{phases[1].Sum(),17:0.0}{phases[2].Sum(),17:0.0}"
        );
    }

    private static void Progress(string text) => Console.Error.WriteLine(text);

    private static async Task<double[]> MeasureAsync(Deployment lab, Tenant[] busy, params string[] hosts)
    {
        FioJob[] jobs =
        [
            .. busy.SelectMany(tenant =>
                hosts.Select(
                    (host, i) =>
                        new FioJob((2 * Array.IndexOf(Tenants, tenant)) + i + 1, host, tenant.Depth, tenant.Options)
                )
            ),
        ];
        FioResult[] results = await lab.FioAsync(Seconds - 1, 1, jobs);
        return
        [
            .. Tenants.Select(
                (_, i) => results.Where((_, job) => (jobs[job].Vm - 1) / 2 == i).Sum(vm => vm.MegabytesPerSecond)
            ),
        ];
    }

    private sealed record Tenant(string Name, int Floor, int Depth, string Options);
}
