using Google.Protobuf;
using IOFlow.Protocol.Admin;
using Microsoft.EntityFrameworkCore;

namespace IOFlow.Controller.Store;

// The part of the store that keeps who may do what, and who did.
internal sealed partial class ControllerStore
{
    private const int MostHistory = 100_000;

    public List<StoredCredential> Credentials() => Read(database => database.Credentials.ToList());

    /// <param name="row">Gets the id of the change in the history.</param>
    /// <param name="dropped">The names of the rows that go.</param>
    public StoredCredential SaveCredential(Func<long, StoredCredential> row, List<string> dropped, HistoryEntry change)
    {
        StoredCredential? saved = null;
        Write(database =>
        {
            saved = row(Record(database, change));
            database.Credentials.Where(each => each.Name == saved.Name || dropped.Contains(each.Name)).ExecuteDelete();
            database.Credentials.Add(saved);
        });
        return saved!;
    }

    /// <summary>The one that all controllers of this database show, unless given another.</summary>
    public byte[] KeepCertificate(Func<byte[]> create)
    {
        byte[]? kept = Read(database => database.Certificates.SingleOrDefault()?.Pkcs12);
        if (kept is null)
        {
            kept = create();
            Write(database => database.Certificates.Add(new StoredCertificate(1, kept)));
        }

        return kept;
    }

    /// <summary>The newest first.</summary>
    public List<HistoryEntry> History(long before, int limit) =>
        Read(database =>
            database
                .History.Where(entry => entry.Id < before)
                .OrderByDescending(entry => entry.Id)
                .Take(limit)
                .Select(entry => HistoryEntry.Parser.ParseFrom(entry.Content))
                .ToList()
        );

    /// <summary>Adds to the history, in the caller's transaction, and returns the entry's id.</summary>
    internal static long Record(ControllerDatabase database, HistoryEntry change)
    {
        long id = (database.History.Max(entry => (long?)entry.Id) ?? 0) + 1;
        database.History.Add(new StoredHistoryEntry(id, new HistoryEntry(change) { Id = (uint)id }.ToByteArray()));
        if (id > MostHistory)
        {
            database.History.Where(entry => entry.Id <= id - MostHistory).ExecuteDelete();
        }

        return id;
    }
}
