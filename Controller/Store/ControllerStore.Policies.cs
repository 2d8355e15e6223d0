using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;
using IOFlow.Protocol;
using Microsoft.EntityFrameworkCore;
using HistoryEntry = IOFlow.Protocol.Admin.HistoryEntry;

namespace IOFlow.Controller.Store;

// The generations of the policy set. Each is stored whole, or as a change to the one before.
internal sealed partial class ControllerStore
{
    public const int MostGenerations = 100;

    /// <summary>One in so many is stored whole, so that earlier ones can be dropped.</summary>
    public static bool MayAmend(uint generation) => generation % MostGenerations != 0;

    /// <summary>Null if it is not kept.</summary>
    public PolicySet? Policies(uint generation) => Read(database => Policies(database, generation));

    /// <param name="news">The part of the set that has not been stored before; by default all of it.</param>
    public void SavePolicies(
        PolicySet policies,
        VmBindings bindings,
        string author,
        HistoryEntry change,
        PolicySet? news = null
    )
    {
        (long generation, string document) = (change.Generation, PolicyDocument.ToCompactJson(policies));
        Checked(news?.Policies.Count < policies.Policies.Count ? PolicyDocument.ToCompactJson(news) : document);
        lock (_oneWriter)
        {
            Write(database =>
            {
                long oldest = LastWhole(database, generation - MostGenerations + 1) ?? 0;
                database.PolicySets.Where(set => set.Generation < oldest).ExecuteDelete();
                Add(database, new StoredPolicySet(generation, document, author), change);
                Replace(database, bindings);
            });
            _savedBindings = bindings;
        }
    }

    public void SaveCeiling(CeilingChange ceiling, string author, HistoryEntry change)
    {
        StoredPolicySet row = new(change.Generation, Checked(ceiling.Document), author, Amends: true);
        Write(database => Add(database, row, change));
    }

    // A set that did not read back would keep the controller from ever starting again.
    private static string Checked(string document) =>
        PolicyFile.ReadStored(document).Problems.FirstOrDefault(problem => !problem.IsWarning) is { } problem
            ? throw new IOFlowException($"the policy set cannot be stored: {problem.Message}")
            : document;

    private static void Add(ControllerDatabase database, StoredPolicySet row, HistoryEntry change)
    {
        // One is there already if the answer to its commit was lost.
        database.PolicySets.Where(set => set.Generation >= row.Generation).ExecuteDelete();
        database.PolicySets.Add(row);
        Record(database, change);
    }

    private static long? LastWhole(ControllerDatabase database, long generation) =>
        database.PolicySets.Where(set => !set.Amends && set.Generation <= generation).Max(set => (long?)set.Generation);

    private PolicySet? Policies(ControllerDatabase database, long generation)
    {
        long first = LastWhole(database, generation) ?? long.MaxValue;
        List<StoredPolicySet> rows =
        [
            .. database
                .PolicySets.Where(set => set.Generation >= first && set.Generation <= generation)
                .OrderBy(set => set.Generation),
        ];
        return rows.LastOrDefault()?.Generation == generation
            ? CeilingChange.Replay(Parse(rows[0]), rows.Skip(1).Select(Parse))
            : null;
    }

    private PolicySet Parse(StoredPolicySet stored)
    {
        PolicyFile file = PolicyFile.ReadStored(stored.Document);
        return file.Policies
            ?? throw new IOFlowException(
                $"the policies in {location} are damaged: {file.Problems.First(problem => !problem.IsWarning).Message}"
            );
    }
}
