using System.Buffers.Binary;
using IOFlow.Policies.Language;

namespace IOFlow.Policies.Performance;

/// <summary>Between VMs' names and the identities that stages see: "uid:2001" on Linux, a SID on Hyper-V.</summary>
public sealed class VmDirectory
{
    private readonly Dictionary<string, string> _names = [];
    private readonly ILookup<string, string> _byPattern;

    /// <param name="found">Names by identity, from the slaves. The policy file's declarations come first.</param>
    public VmDirectory(PolicySet set, IReadOnlyDictionary<string, string> found)
    {
        foreach (Vm vm in set.Vms)
        {
            Identities(vm).ForEach(identity => _names[identity] = vm.Name);
        }

        HashSet<string> declared = new(_names.Values, StringComparer.OrdinalIgnoreCase);
        foreach ((string identity, string name) in found)
        {
            _names.TryAdd(identity, declared.Contains(name) ? identity : name);
        }

        string[] patterns = [.. set.Selectors.SelectMany(each => each.Selector.VmPatterns)];
        IsOpenEnded = !patterns.All(declared.Contains);
        PatternIndex wildcards = new(patterns);
        _byPattern = _names
            .SelectMany(vm => wildcards.Covering(vm.Value).Append(vm.Value).Select(pattern => (pattern, vm.Key)))
            .ToLookup(pair => pair.pattern, pair => pair.Key, StringComparer.OrdinalIgnoreCase);
    }

    /// <summary>Whether a VM that appears later could match a selector.</summary>
    public bool IsOpenEnded { get; }

    public IEnumerable<string> All => _names.Keys;

    public string NameOf(string identity) => _names.GetValueOrDefault(identity, identity);

    /// <summary>The identities of the VMs that a name or wildcard from the policy set fits.</summary>
    public IEnumerable<string> Matching(string pattern) => _byPattern[pattern];

    private static List<string> Identities(Vm vm)
    {
        List<string> identities = vm.Uid is { } uid ? [$"uid:{uid}"] : [];
        if (vm.Id?.ToByteArray() is { } id)
        {
            // Hyper-V runs a VM under a SID made of its id's bytes.
            identities.Add(
                $"S-1-5-83-1-{string.Join('-', id.Chunk(4).Select(word => BinaryPrimitives.ReadUInt32LittleEndian(word)))}"
            );
        }

        return identities;
    }
}
