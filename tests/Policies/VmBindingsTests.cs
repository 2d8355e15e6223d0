using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;

namespace IOFlow.Tests.Policies;

public sealed class VmBindingsTests
{
    private const string Policy = "policies: [{name: a, match: {vms: [SQL, 'web*']}}]";
    private static readonly PolicySet Set = Sample.Applied(Policy);
    private static readonly VmBindings Bound = VmBindings.None.Follow(Set, Vms("sql"));

    [Theory]
    [InlineData("sql", 1, 1)]
    [InlineData("old", 1, 1)]
    [InlineData("-", 1, 1)]
    [InlineData("sql sql", 1, 1)]
    [InlineData("old sql", 1, 2)]
    [InlineData("- sql", 2, 2)]
    public void Bind_AfterAChangeOfNames_KeepsOrMovesTheName(string names, int followed, int applied)
    {
        Rebinding rebinding = Bound.Apply(Set, Vms(names));

        Assert.Equal([Sample.VmId(followed)], Bound.Follow(Set, Vms(names)).Ids.Values);
        Assert.Equal(
            (Sample.VmId(applied), applied - 1, false),
            (rebinding.Bindings.Ids["sql"], rebinding.Changes.Count, rebinding.IsRefused)
        );
    }

    [Fact]
    public void Apply_TwoVmsWithTheName_IsRefusedWithBothIdsUntilOneIsDeclared()
    {
        Rebinding refused = VmBindings.None.Apply(Set, Vms("sql sql"));
        Rebinding declared = VmBindings.None.Apply(
            Sample.Applied($"vms: {{sql: {{id: {Sample.VmId(2)}}}}}\n{Policy}"),
            Vms("sql sql")
        );

        Assert.True(refused.IsRefused);
        Assert.Contains($"({Sample.VmId(1)}, {Sample.VmId(2)}); declare", refused.Problems[0].Message);
        Assert.Empty(declared.Problems);
    }

    [Fact]
    public void Follow_NameNoLongerInThePolicySet_IsForgotten() =>
        Assert.Empty(Bound.Follow(PolicySet.Empty, Vms("sql")).Ids);

    [Fact]
    public void Directory_BoundVmRenamed_KeepsItsPolicyUnderItsNewName()
    {
        VmDirectory directory = new(Set, new Census { Vms = Vms("old sql"), Bindings = Bound });

        Assert.Equal(["old"], directory.Matching("sql").Select(directory.NameOf));
    }

    /// <summary>The names of VMs 1, 2 and so on; "-" for one that is gone.</summary>
    private static Dictionary<Guid, string> Vms(string names) =>
        names.Split(' ').Select((name, i) => (Sample.VmId(i + 1), name)).Where(vm => vm.name != "-").ToDictionary();
}
