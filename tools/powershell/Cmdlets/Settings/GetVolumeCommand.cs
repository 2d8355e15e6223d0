namespace IOFlow.PowerShell;

[Cmdlet(VerbsCommon.Get, "IOFlowVolume")]
[OutputType(typeof(Volume))]
public sealed class GetVolumeCommand : ControllerCmdlet
{
    [Parameter(Position = 0, HelpMessage = "Shares' or volumes' names.")]
    [ArgumentCompleter(typeof(VolumeCompleter))]
    [SupportsWildcards]
    public string[]? Name { get; set; }

    private protected override void Run()
    {
        JObject declared = ReadDocument().Shares;
        ILookup<string, Flow> flows = Get("flows")
            .Items("flows")
            .Select(flow => new Flow(flow))
            .Where(flow => !flow.IsNetwork)
            .ToLookup(flow => flow.Volume, Names.Comparer);
        IEnumerable<Volume> volumes =
            from share in Get("status").Items("shares")
            let name = share.Text("name")
            select new Volume(share, declared[name], flows[name]);
        WriteAll(Find("volume", volumes, volume => volume.Name, Name));
    }
}
