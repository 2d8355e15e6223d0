namespace IOFlow.PowerShell;

[Cmdlet(VerbsData.Export, "IOFlowPolicy", SupportsShouldProcess = true)]
[OutputType(typeof(string))]
public sealed class ExportPolicyCommand : ControllerCmdlet
{
    [Parameter(Position = 0, HelpMessage = "The file to write, as UTF-8. Without it the text is returned.")]
    [Alias("LiteralPath")]
    public string? Path { get; set; }

    [Parameter(HelpMessage = "JSON in place of YAML. A path that ends in .json implies it.")]
    public SwitchParameter AsJson { get; set; }

    [Parameter(HelpMessage = "An earlier generation, in place of the one in force.")]
    public uint? Generation { get; set; }

    private protected override void Run()
    {
        bool json = AsJson || Names.Same(System.IO.Path.GetExtension(Path), ".json");
        string route =
            $"policies?json={(json ? "true" : "false")}{(Generation is null ? "" : $"&generation={Generation}")}";
        if (Path is null)
        {
            WriteObject(Get(route).Text("document"));
        }
        else if (ShouldProcess(FullPath(Path), "Write the policy set"))
        {
            File.WriteAllText(FullPath(Path), Get(route).Text("document"));
        }
    }
}
