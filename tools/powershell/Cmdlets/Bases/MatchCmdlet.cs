using System.Collections;

namespace IOFlow.PowerShell;

/// <summary>The parameters that say which IO is meant.</summary>
public abstract class MatchCmdlet : ChangeCmdlet
{
    [Parameter(
        ValueFromPipeline = true,
        HelpMessage = "VMs from Get-VM, disks from Get-VMHardDiskDrive, or flows' VMs. Their names are never patterns."
    )]
    [Alias("VM")]
    public PSObject[]? InputObject { get; set; }

    [Parameter(HelpMessage = "VMs' names, wildcards (web-*) and ranges (VM1..30). A wildcard also fits later VMs.")]
    [Alias("InitiatorName")]
    [ArgumentCompleter(typeof(VMCompleter))]
    [SupportsWildcards]
    public string[]? VMName { get; set; }

    [Parameter(HelpMessage = "Virtual disks' file names, in any folder.")]
    [SupportsWildcards]
    public string[]? Disk { get; set; }

    [Parameter(HelpMessage = "Paths relative to the share. * stays in a folder, and ** crosses folders.")]
    [SupportsWildcards]
    public string[]? File { get; set; }

    [Parameter(HelpMessage = "Shares or volumes, by name or path.")]
    [Alias("Share")]
    [ArgumentCompleter(typeof(VolumeCompleter))]
    [SupportsWildcards]
    public string[]? Volume { get; set; }

    [Parameter(HelpMessage = "The kinds of request. The default is Read and Write.")]
    [ValidateSet("Read", "Write", "Create")]
    public string[]? Operation { get; set; }

    [Parameter(HelpMessage = @"Accounts (CONTOSO\backup) and SIDs, for IO that is no VM's.")]
    [SupportsWildcards]
    public string[]? User { get; set; }

    [Parameter(HelpMessage = "Where the IO starts: hosts' names, ranges and IP addresses.")]
    [Alias("InitiatorNodeName")]
    [ArgumentCompleter(typeof(HostCompleter))]
    [SupportsWildcards]
    public string[]? HostName { get; set; }

    [Parameter(HelpMessage = "Packets, in place of storage IO. An address, a port or a protocol implies it.")]
    public SwitchParameter Network { get; set; }

    [Parameter(HelpMessage = "Packets from these addresses and subnets.")]
    public string[]? SourceAddress { get; set; }

    [Parameter(HelpMessage = "Packets to these addresses and subnets.")]
    public string[]? DestinationAddress { get; set; }

    [Parameter(HelpMessage = "Packets with these ports or ranges ('8000..8099'), at either end.")]
    public string[]? Port { get; set; }

    [Parameter(HelpMessage = "Packets of these protocols: tcp, udp, icmp, icmpv6, gre or a number.")]
    public string[]? Protocol { get; set; }

    [Parameter(HelpMessage = "All storage IO.")]
    public SwitchParameter All { get; set; }

    [Parameter(
        HelpMessage = "Alternatives of which one must fit, with a policy file's keys: @{ vms = 'a' }, @{ users = 'b' }."
    )]
    public IDictionary[]? Match { get; set; }

    private protected override PSObject[]? Incoming => InputObject;

    /// <summary>The alternatives that the parameters and the piped VMs give; null if they give none.</summary>
    /// <param name="vms">Null if the pipeline is not one of VMs.</param>
    /// <param name="earlier">The alternatives whose other keys stay.</param>
    private protected JArray? BuildMatch(Document document, IEnumerable<PSObject>? vms, JToken[]? earlier = null)
    {
        bool hasKeys = vms is not null || WithKeys([]).HasValues;
        if ((hasKeys ? 1 : 0) + (All ? 1 : 0) + (Match is null ? 0 : 1) > 1)
        {
            throw Failure.BadInput("-All and -Match each give the whole match, and go with no other part of one.");
        }

        if (!hasKeys)
        {
            return All ? new JArray(new JObject())
                : Match is null ? null
                : new JArray(Match.Select(Matches.FromTable));
        }

        JObject keys = WithKeys(
            earlier?.Length > 1
                ? throw Failure.BadInput("The match has several alternatives; give all of them anew with -Match.")
                : (JObject?)earlier?.FirstOrDefault()?.DeepClone() ?? []
        );
        if (vms is null)
        {
            return new JArray(keys);
        }

        PipedVm[] piped = [.. vms.Select(item => new PipedVm(item))];
        if (piped.Length == 0 || (Disk is not null && piped.Any(vm => vm.Disk is not null)))
        {
            throw Failure.BadInput(
                piped.Length == 0
                    ? "No VM was piped in, so nothing has changed."
                    : "Pipe in disks or give -Disk, but not both."
            );
        }

        JToken One(PipedVm vm, string name)
        {
            JObject one = new() { ["vms"] = new JArray(name) };
            one.Add(keys.Properties().Where(key => key.Name != "vms"));
            one.Put("disks", vm.Disk);
            return one;
        }

        return Matches.Join([
            .. VMName is null ? [] : new[] { keys },
            .. piped.Zip(VmNames.ForMatch(document, piped), One),
        ]);
    }

    private protected JArray RequireMatch(Document document) =>
        BuildMatch(document, HasInput ? Input : null)
        ?? throw Failure.BadInput("Say which IO is meant: pipe in VMs, or give -VMName, -User, -All or the like.");

    private JObject WithKeys(JObject one)
    {
        one.Put("vms", VMName);
        one.Put("disks", Disk);
        one.Put("files", File);
        one.Put("shares", Volume);
        one.Put("operations", Operation);
        one.Put("users", User);
        one.Put("hosts", HostName);
        if (Network)
        {
            one["network"] ??= new JObject();
        }

        one.Put("from", SourceAddress, within: "network");
        one.Put("to", DestinationAddress, within: "network");
        one.Put("ports", Port, within: "network");
        one.Put("protocols", Protocol, within: "network");
        return one;
    }
}
