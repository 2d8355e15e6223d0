using IOFlow.Policies.Language;

namespace IOFlow.Policies.Performance;

/// <summary>A queue or a bucket, with the sites and the identities whose rules lead to it. Most have one identity.</summary>
internal sealed record Target(ulong Id)
{
    private string? _firstIdentity;
    private HashSet<string>? _otherIdentities;

    public List<Site> Sites { get; init; } = new(capacity: 1);

    public IEnumerable<string> Identities =>
        _firstIdentity is null ? [] : _otherIdentities?.Prepend(_firstIdentity) ?? [_firstIdentity];

    public Enforce Enforce { get; init; }

    public bool AlwaysCharges { get; init; }

    public bool IsMoving { get; init; }

    /// <summary>Rules must come site by site.</summary>
    public void Add(Site site, string identity)
    {
        if (Sites is not [.., Site last] || last != site)
        {
            Sites.Add(site);
        }

        Add(identity);
    }

    public void Add(string identity)
    {
        if ((_firstIdentity ??= identity) != identity)
        {
            (_otherIdentities ??= []).Add(identity);
        }
    }
}
