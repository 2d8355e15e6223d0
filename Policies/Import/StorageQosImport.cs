using IOFlow.Policies.Language;

namespace IOFlow.Policies.Import;

/// <param name="Name">For messages only: the text shows what kind of export it is.</param>
public sealed record ExportFile(string Name, string Text);

/// <summary>Exports of Windows Storage QoS policies and of VMs' disks, as one policy file.</summary>
/// <param name="Document">Null if any problem is an error. Otherwise <see cref="PolicyFile.Read(string)"/> accepts it.</param>
public sealed record StorageQosImport(string? Document, IReadOnlyList<ImportProblem> Problems)
{
    public const int MostFiles = 10_000;
    public const int MostRows = 100_000;

    public static StorageQosImport Convert(IEnumerable<ExportFile> files, bool json)
    {
        ImportProblems problems = new();
        string? document = null;
        try
        {
            Exports exports = Exports.Read(files, problems);
            if (!problems.HasErrors)
            {
                document = Write(new Translation(exports, problems), json, problems);
            }
        }
        catch (ProblemException fatal)
        {
            problems.Stop(fatal.Message);
        }

        return new StorageQosImport(problems.HasErrors ? null : document, problems.All);
    }

    // Windows takes some sets that IOFlow does not, such as children whose floors exceed their parent's.
    private static string? Write(Translation translation, bool json, ImportProblems problems)
    {
        if (problems.HasErrors)
        {
            return null;
        }

        string document = json ? $"{PolicyDocument.ToJson(translation.Set)}\n" : PolicyDocument.ToYaml(translation.Set);
        Problem[] refusals = [.. PolicyFile.Read(document).Problems.Where(problem => !problem.IsWarning)];
        if (refusals.Length > 0)
        {
            Dictionary<Position, Origin> origins = (
                PolicyFile.ReadUnchecked(document).Policies?.Policies ?? []
            ).ToDictionary(policy => policy.Position, policy => translation.Origins[policy.Name]);
            foreach (Problem refusal in refusals)
            {
                problems.Error(origins.GetValueOrDefault(refusal.Position, Origin.All), refusal.Message);
            }
        }

        return document;
    }
}
