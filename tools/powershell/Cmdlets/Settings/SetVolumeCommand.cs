namespace IOFlow.PowerShell;

[Cmdlet(VerbsCommon.Set, "IOFlowVolume", SupportsShouldProcess = true)]
public sealed class SetVolumeCommand : ChangeCmdlet
{
    [Parameter(Position = 0, HelpMessage = "Shares' or volumes' names. One that is not declared yet is declared.")]
    [ArgumentCompleter(typeof(VolumeCompleter))]
    [SupportsWildcards]
    public string[]? Name { get; set; }

    [Parameter(HelpMessage = @"The path of the share that has this name, such as \\fs1\vms.")]
    public string? Path { get; set; }

    [Parameter(
        HelpMessage = "The normalized IOs a second that floors are admitted against. 0 leaves it to calibration."
    )]
    public double? CapacityIops { get; set; }

    [Parameter(HelpMessage = "The same in bytes a second.")]
    public ulong? CapacityIOBandwidth { get; set; }

    [Parameter(HelpMessage = "The latency at which the device is run when it is saturated, such as 5ms.")]
    [Duration]
    public TimeSpan? Threshold { get; set; }

    [Parameter(HelpMessage = "The stages that enforce floors, weights and priorities on it.")]
    public Enforcement? Enforce { get; set; }

    [Parameter(HelpMessage = "Removes these settings, before any others are set.")]
    [ValidateSet("Path", "Capacity", "Threshold")]
    public string[]? Clear { get; set; }

    [Parameter(ValueFromPipeline = true, HelpMessage = "Volumes from Get-IOFlowVolume.")]
    public PSObject[]? InputObject { get; set; }

    private protected override PSObject[]? Incoming => InputObject;

    private protected override void Run()
    {
        RequireTarget(Name);
        IEnumerable<string> known = Get("status").Items("shares").Select(share => share.Text("name"));
        List<string> names = [.. Input.Select(Piped.NameOf<Volume>)];
        List<string> unknown = [];
        names.AddRange(Names.Pick(known, name => name, Name ?? [], unknown.Add));
        Edit(document =>
        {
            foreach (string name in names.Concat(unknown))
            {
                JObject share = document.Shares.Entry(name);
                Array.ForEach(Clear ?? [], key => share.Remove(key.ToLowerInvariant()));
                share.Put("path", Path);
                Quantities.SetRates(share, "capacity", CapacityIops, CapacityIOBandwidth);
                share.Put("threshold", Quantities.Write(Threshold));
                share.Put("enforce", Choices.Write(Enforce));
            }
        });
        foreach (string name in Path is null ? unknown : [])
        {
            WriteWarning($"No stage has a volume by the name '{name}' now; see Get-IOFlowVolume.");
        }
    }
}
