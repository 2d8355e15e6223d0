using Microsoft.EntityFrameworkCore;

namespace IOFlow.Controller.Store;

internal sealed class ControllerDatabase(DbContextOptions<ControllerDatabase> options) : DbContext(options)
{
    public DbSet<StoredPolicySet> PolicySets => Set<StoredPolicySet>();

    public DbSet<StoredEpoch> Epochs => Set<StoredEpoch>();

    public DbSet<StoredStage> Stages => Set<StoredStage>();

    public DbSet<StoredVmBinding> VmBindings => Set<StoredVmBinding>();

    public DbSet<StoredCalibration> Calibrations => Set<StoredCalibration>();

    public DbSet<StoredTopology> Topologies => Set<StoredTopology>();

    public DbSet<StoredAlert> Alerts => Set<StoredAlert>();

    public DbSet<StoredUsage> Usage => Set<StoredUsage>();

    protected override void OnModelCreating(ModelBuilder modelBuilder)
    {
        modelBuilder.Entity<StoredUsage>().HasKey(usage => usage.Hour);
        modelBuilder.Entity<StoredUsage>().Property(usage => usage.Hour).ValueGeneratedNever();
        modelBuilder.Entity<StoredAlert>().HasKey(alert => alert.Id);
        modelBuilder.Entity<StoredAlert>().Property(alert => alert.Id).ValueGeneratedNever();
        modelBuilder.Entity<StoredTopology>().HasKey(topology => topology.Id);
        modelBuilder.Entity<StoredTopology>().Property(topology => topology.Id).ValueGeneratedNever();
        modelBuilder.Entity<StoredPolicySet>().HasKey(set => set.Generation);
        modelBuilder.Entity<StoredPolicySet>().Property(set => set.Generation).ValueGeneratedNever();
        modelBuilder.Entity<StoredEpoch>().HasKey(epoch => epoch.Value);
        modelBuilder.Entity<StoredEpoch>().Property(epoch => epoch.Value).ValueGeneratedNever();
        modelBuilder.Entity<StoredStage>().HasKey(stage => new { stage.Host, stage.Name });
        modelBuilder.Entity<StoredVmBinding>().HasKey(binding => binding.Name);
        modelBuilder.Entity<StoredCalibration>().HasKey(calibration => calibration.Share);
    }
}

/// <param name="Document">A policy file, in JSON, with every policy's id.</param>
internal sealed record StoredPolicySet(long Generation, string Document);

internal sealed record StoredEpoch(long Value);

/// <param name="Registration">The protobuf message.</param>
internal sealed record StoredStage(string Host, string Name, byte[] Registration);

/// <summary>The VM that a name in the policy set stands for.</summary>
internal sealed record StoredVmBinding(string Name, Guid VmId);

/// <param name="Share">In upper case.</param>
/// <param name="Result">The protobuf message.</param>
internal sealed record StoredCalibration(string Share, byte[] Result);

/// <param name="Id">Always 1.</param>
/// <param name="Document">The topology file, as it was applied.</param>
internal sealed record StoredTopology(int Id, string Document);

/// <param name="Id">In the order of arrival.</param>
/// <param name="Content">The protobuf message.</param>
internal sealed record StoredAlert(long Id, byte[] Content);

/// <param name="Hour">Since 1970; or -1 for the bookmarks.</param>
/// <param name="Content">The protobuf message, in gzip.</param>
internal sealed record StoredUsage(long Hour, byte[] Content);
