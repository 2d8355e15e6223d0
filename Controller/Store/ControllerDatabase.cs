using Microsoft.EntityFrameworkCore;
using Microsoft.EntityFrameworkCore.Metadata;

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

    public DbSet<StoredHistoryEntry> History => Set<StoredHistoryEntry>();

    public DbSet<StoredCredential> Credentials => Set<StoredCredential>();

    public DbSet<StoredCertificate> Certificates => Set<StoredCertificate>();

    protected override void OnModelCreating(ModelBuilder modelBuilder)
    {
        modelBuilder.Entity<StoredUsage>().HasKey(usage => usage.Hour);
        modelBuilder.Entity<StoredAlert>().HasKey(alert => alert.Id);
        modelBuilder.Entity<StoredTopology>().HasKey(topology => topology.Id);
        modelBuilder.Entity<StoredPolicySet>().HasKey(set => set.Generation);
        modelBuilder.Entity<StoredEpoch>().HasKey(epoch => epoch.Value);
        modelBuilder.Entity<StoredStage>().HasKey(stage => new { stage.Host, stage.Name });
        modelBuilder.Entity<StoredVmBinding>().HasKey(binding => binding.Name);
        modelBuilder.Entity<StoredCalibration>().HasKey(calibration => calibration.Share);
        modelBuilder.Entity<StoredHistoryEntry>().HasKey(entry => entry.Id);
        modelBuilder.Entity<StoredCredential>().HasKey(credential => credential.Name);
        modelBuilder.Entity<StoredCertificate>().HasKey(certificate => certificate.Id);
        foreach (
            IMutableProperty column in modelBuilder.Model.GetEntityTypes().SelectMany(table => table.GetProperties())
        )
        {
            column.ValueGenerated = ValueGenerated.Never;
        }
    }
}

/// <param name="Document">A policy file, in JSON, with every policy's id.</param>
/// <param name="Author">As <see cref="Api.Editors"/> knows them.</param>
/// <param name="Amends">The document is only that of a <see cref="Policies.Language.CeilingChange"/>, on top of the generation before.</param>
internal sealed record StoredPolicySet(long Generation, string Document, string Author, bool Amends = false);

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
internal sealed record StoredTopology(int Id, string Document, string Author);

/// <param name="Id">In the order of arrival.</param>
/// <param name="Content">The protobuf message.</param>
internal sealed record StoredAlert(long Id, byte[] Content);

/// <param name="Hour">Since 1970; or -1 for the bookmarks.</param>
/// <param name="Content">The protobuf message, in gzip.</param>
internal sealed record StoredUsage(long Hour, byte[] Content);

/// <param name="Content">The protobuf message.</param>
internal sealed record StoredHistoryEntry(long Id, byte[] Content);

/// <param name="Hash">The SHA-256 of the secret, in hexadecimal.</param>
/// <param name="Host">The host that it stands for, or the only one that it admits.</param>
/// <param name="CreatedAt">This and <paramref name="RevokedAt"/> are ids in the history, whose order no clock can upset.</param>
internal sealed record StoredCredential(
    string Name,
    string Role,
    string Hash,
    string Host,
    long CreatedUnixMs,
    long? ExpiresUnixMs,
    long CreatedAt = 0,
    long? RevokedAt = null
);

/// <param name="Id">Always 1.</param>
/// <param name="Pkcs12">With its private key.</param>
internal sealed record StoredCertificate(int Id, byte[] Pkcs12);
