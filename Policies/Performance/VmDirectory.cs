using IOFlow.Policies.Language;

namespace IOFlow.Policies.Performance;

/// <summary>Between VMs' names and the identities that stages see: "uid:2001" on Linux, a SID on Hyper-V.</summary>
public sealed class VmDirectory
{
    private readonly Dictionary<string, string> _names;
    private readonly ILookup<string, string> _byPattern;
    private readonly VmBindings _bindings;

    /// <summary>The policy file's declarations come before what was found.</summary>
    public VmDirectory(PolicySet set, Census census)
    {
        (_bindings, _names) = (census.Bindings, new(set.Vms.Count + census.Vms.Count));
        foreach (Vm vm in set.Vms)
        {
            Identities(vm).ToList().ForEach(identity => _names[identity] = vm.Name);
        }

        HashSet<string> declared = new(_names.Values, StringComparer.OrdinalIgnoreCase);
        IEnumerable<(string, string)> found = census
            .Vms.Select(vm => (census.IdentityOf(vm.Key), vm.Value))
            .Concat(
                census
                    .AccountNames.Where(seen => Identity.IsVm(seen.Key))
                    .Select(seen => (seen.Key, Identity.IsSid(seen.Key) ? seen.Key : seen.Value))
            );
        foreach ((string identity, string name) in found)
        {
            _names.TryAdd(identity, declared.Contains(name) ? identity : name);
        }

        string[] patterns = [.. set.Selectors.SelectMany(each => each.Selector.VmPatterns)];
        IsOpenEnded =
            !patterns.All(declared.Contains)
            || set.Policies.Any(policy =>
                policy.Per != Per.Policy && policy.Match.Any(selector => selector.NamesNobody)
            );
        PatternIndex wildcards = new(patterns);
        HashSet<string> named = new(patterns, StringComparer.OrdinalIgnoreCase);
        List<(string Pattern, string Identity)> fits = [];
        foreach ((string identity, string name) in patterns.Length > 0 ? _names : [])
        {
            foreach (string pattern in wildcards.Covering(name))
            {
                // A SID in place of a name must not fall to a wildcard such as "s*".
                if (pattern == "*" || !Identity.IsVmSid(name))
                {
                    fits.Add((pattern, identity));
                }
            }

            if (named.Contains(name))
            {
                fits.Add((name, identity));
            }
        }

        _byPattern = fits.ToLookup(fit => fit.Pattern, fit => fit.Identity, StringComparer.OrdinalIgnoreCase);
    }

    /// <summary>Whether a VM that appears later could match a selector.</summary>
    public bool IsOpenEnded { get; }

    public IEnumerable<string> All => _names.Keys;

    /// <summary>False for a VM that only a binding remembers.</summary>
    public bool Exists(string identity) => _names.ContainsKey(identity);

    public string NameOf(string identity) => _names.GetValueOrDefault(identity, identity);

    /// <summary>The identities of the VMs that a name or wildcard from the policy set fits.</summary>
    public IEnumerable<string> Matching(string pattern) =>
        _bindings.Ids.TryGetValue(pattern, out Guid bound)
            ? _byPattern[pattern].Where(identity => !Identity.IsVmSid(identity)).Append(Identity.OfVm(bound))
            : _byPattern[pattern];

    private static IEnumerable<string> Identities(Vm vm) =>
        new[] { vm.Uid is { } uid ? $"uid:{uid}" : null, vm.Id is { } id ? Identity.OfVm(id) : null }.OfType<string>();
}
