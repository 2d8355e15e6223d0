using Newtonsoft.Json;

namespace IOFlow.PowerShell;

[Cmdlet(VerbsData.Import, "IOFlowPolicy", SupportsShouldProcess = true)]
public sealed class ImportPolicyCommand : ChangeCmdlet
{
    private const long MostBytes = 64 << 20;

    [Parameter(
        Position = 0,
        HelpMessage = "One policy file; or exports of Storage QoS policies and disks, as .csv or .json."
    )]
    [SupportsWildcards]
    public string[]? Path { get; set; }

    [Parameter(ValueFromPipeline = true, HelpMessage = "Files from Get-ChildItem, or paths with no wildcards.")]
    [Alias("LiteralPath")]
    public PSObject[]? InputObject { get; set; }

    [Parameter(HelpMessage = "Lets a policy file overwrite edits that this token has not exported since.")]
    public SwitchParameter Force { get; set; }

    private protected override PSObject[]? Incoming => InputObject;

    private protected override void Run()
    {
        IEnumerable<string> paths = (Path ?? [])
            .SelectMany(Resolve)
            .Concat(Input.Select(item => FullPath(item.Text("FullName") ?? $"{item}")));
        Dictionary<string, string> files = paths.Distinct().ToDictionary(path => path, Read);
        string? policyFile = files.Keys.FirstOrDefault(path => !IsExport(path, files[path]));
        if (files.Count == 0 || (files.Count > 1 && policyFile is not null))
        {
            throw Failure.BadInput(
                files.Count == 0
                    ? "Give -Path, or pipe in files."
                    : $"{policyFile} is no Storage QoS export, and a policy file must be imported alone."
            );
        }

        if (policyFile is null)
        {
            AddExports(files);
        }
        else
        {
            Replace(policyFile, files[policyFile]);
        }
    }

    private static string Read(string path) =>
        !File.Exists(path) ? throw Failure.Missing("file", path)
        : new FileInfo(path).Length > MostBytes
            ? throw Failure.BadInput($"{path} is past the size limit of {MostBytes >> 20} MB.")
        : File.ReadAllText(path);

    // Of what is neither, the controller says more as a policy file.
    private static bool IsExport(string path, string text)
    {
        string[] properties = ["PolicyId", "QoSPolicyID", "value"];
        try
        {
            return System.IO.Path.GetExtension(path).ToLowerInvariant() switch
            {
                ".csv" => true,
                ".json" => Json.Parse(text) is not JObject one
                    || one.Properties().Any(key => properties.Contains(key.Name, Names.Comparer)),
                _ => false,
            };
        }
        catch (JsonException)
        {
            return text.TrimStart().StartsWith("[", StringComparison.Ordinal);
        }
    }

    private static string PlaceOf(string path, JToken problem) =>
        problem.Whole("line") is > 0 and var line ? $"{path}:{line}" : path;

    private IEnumerable<string> Resolve(string path) =>
        !Names.HasWildcard(path) ? [FullPath(path)]
        : GetResolvedProviderPathFromPSPath(path, out _) is { Count: > 0 } found ? found
        : throw Failure.Missing("file", path);

    private void Replace(string path, string content)
    {
        PolicyText text = new(content, null) { Place = problem => PlaceOf(path, problem) };
        JObject request = text.ToRequest();
        request["force"] = Force.IsPresent;
        try
        {
            Submit(HttpMethod.Put, "policies", request, text);
        }
        catch (Failure failure) when (failure.Id == ControllerClient.Conflict)
        {
            string message = failure
                .Message.Replace("'ioflow export'", "Export-IOFlowPolicy")
                .Replace("--force", "-Force");
            throw new Failure(failure.Id, failure.Category, message);
        }
    }

    private void AddExports(Dictionary<string, string> files)
    {
        JArray list = new(files.Select(file => new JObject { ["name"] = file.Key, ["text"] = file.Value }));
        JToken reply = Post("imports", new() { ["files"] = list });
        PolicyText report = new("", null)
        {
            Place = problem => problem.Text("file") is { Length: > 0 } path ? PlaceOf(path, problem) : null,
        };
        foreach (JToken problem in reply.Items("problems").Where(problem => problem.Flag("warning")))
        {
            WriteWarning(report.Describe(problem));
        }

        JToken imported = reply.Text("document") is { Length: > 0 } json
            ? Json.Parse(json)
            : throw Refusal(reply, report);
        string? normalization = null;
        List<string> renamings = [];
        Edit(document =>
        {
            normalization = document.Root.Text("normalization");
            renamings = ImportMerge.Add(document, imported);
        });
        renamings.ForEach(WriteWarning);
        if (imported["normalization"] is not null && imported.Text("normalization") != normalization)
        {
            WriteWarning(
                $"The normalization is {normalization} here, and {imported.Text("normalization")} by default in Storage QoS, so the same IOPS allow other rates."
            );
        }
    }
}
