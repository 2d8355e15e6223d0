namespace IOFlow.Lab;

public static class PolicyChurn
{
    /// <summary>
    /// Applies one policy set after another, each moving the flows to other queues and buckets, while two VMs write and
    /// verify their disks. Throws if fio finds a bad block or an IO fails. Returns the bytes written and read back.
    /// </summary>
    public static async Task<double> VerifyAcrossChangesAsync(
        this Deployment lab,
        int changes,
        string folder1,
        string folder2
    )
    {
        const string Verify =
            "rw=randwrite bsrange=4k-64k size=4m time_based=0 verify=crc32c verify_fatal=1 verify_state_save=0 fsync=64";
        using CancellationTokenSource failed = new();
        Task applying = Task.Run(async () =>
        {
            for (int change = 0; change < changes && !failed.IsCancellationRequested; change++)
            {
                await lab.ApplyAsync(
                    Deployment.Policy(
                        (change % 4) switch
                        {
                            0 =>
                                $"policies: [{{name: both{change}, match: {{vms: [vm1, vm2]}}, max: {2000 + change} IOPS}}]",
                            1 =>
                                $"policies: [{{name: w, match: {{operations: [write]}}, min: {change} IOPS}}, {{name: r, match: {{}}, priority: low}}]",
                            2 => $"caps: [{{match: {{disks: [disk0.vhdx]}}, max: {change} MB/s}}]",
                            _ =>
                                $"policies: [{{name: one, match: {{vms: ['vm*']}}, priority: high, max: [{change} IOPS, 50 MB/s]}}]",
                        }
                    )
                );
            }
        });
        double bytes = 0;
        try
        {
            for (int seed = 1; !applying.IsCompleted; seed++)
            {
                string options = $"{Verify} randseed={seed}";
                bytes += (
                    await lab.FioAsync(0, 0, new FioJob(1, folder1, 16, options), new FioJob(2, folder2, 16, options))
                ).Sum(vm => vm.Bytes);
            }
        }
        finally
        {
            await failed.CancelAsync();
            await applying;
        }

        return bytes;
    }
}
