using CsCheck;
using IOFlow.Policies.Language;

namespace IOFlow.Tests.Policies;

public sealed class PolicyDocumentTests
{
    [Fact]
    public void ToCanonicalJson_SameMeaningSpelledOtherwise_IsTheSame()
    {
        const string Other = """
            {"Version": "1", "SPARE": "By-Min", "normalization": "16384",
            	"vms": {"SQL2": {"id": "{5d9e9825-1973-4b27-9af1-ba77940a4066}"}, "Sql1": {"UID": 2001, "id": null}},
            	"shares": {"x": {"capacity": ["50000iops", "400 MiB/s"], "path": "//FS1/VMS/"}},
            	"caps": {"max": "100 IOPS", "match": {"vms": "WEB-7"}, "expires": "2027-01-04 09:00 +01:00"},
            	"policies": [
            	  {"name": "sql-log", "priority": 6, "max": ["4000 IOPS", "0 MB/s"], "weight": 100, "per": "policy", "id": "11111111222233334444555555555555",
            	   "match": {"vms": ["sql2", "SQL1"], "disks": "LOG.VHDX", "operations": "Write", "shares": "x"}},
            	  {"name": "B\u00fcro", "weight": 200, "min": "10240 KB/s", "max": ["1000 Mbps", "5000 IOPS"],
            	   "match": [{"files": "/Backup/**/*.BAK", "operations": ["write", "read"]}, {"vms": ["test-*", "vm3", "vm1..2"]}]}]}
            """;

        Assert.Equal(
            PolicyDocument.ToCanonicalJson(Sample.Valid(Sample.EveryKey)),
            PolicyDocument.ToCanonicalJson(Sample.Valid(Other))
        );
    }

    [Fact]
    public void Read_AnchorsAndMergeKeys_AreApplied()
    {
        PolicySet set = Sample.Valid(
            "version: 1\npolicies:\n- &tier {name: a, match: {vms: a}, max: 5 IOPS}\n- {<<: *tier, name: b, match: {vms: b}}"
        );

        Assert.Equal([("a", 5.0), ("b", 5.0)], set.Policies.Select(policy => (policy.Name, policy.Max.Iops)));
    }

    [Fact]
    public void Write_AnyNamesAndRates_ReadsBackTheSame()
    {
        Gen<string> names = Gen.OneOf(
            Gen.OneOfConst("null", "~", "true", "007", "<<", "- a", "a: b", "a #b", "😀"),
            Gen.String[Gen.Char["ab1 '\"\\:,#&*![]{}%@`|>-?é"], 1, 8]
                .Select(name => name.Trim())
                .Where(name => name.Length > 0)
        );
        PolicySet sample = Sample.Valid(Sample.EveryKey);
        Sample.ForAll(
            Gen.Select(names, Gen.Int[1000, 2_000_000], Gen.Long[1024, 1L << 36]),
            ((string Name, int MilliIops, long Bytes) drawn) =>
            {
                Policy policy = sample.Policies[0] with
                {
                    Name = drawn.Name,
                    Match = [new Selector([drawn.Name], [], [], [], Operations.Create)],
                    Max = new Rates(drawn.MilliIops / 1000.0, drawn.Bytes),
                };
                PolicySet set = sample with
                {
                    Policies = [policy, sample.Policies[1]],
                    Shares = [sample.Shares[0] with { Name = drawn.Name }],
                };

                Assert.All(
                    [
                        Sample.Valid(PolicyDocument.ToYaml(set)),
                        Sample.Valid(PolicyDocument.ToJson(set)),
                        PolicyFile.ReadStored(PolicyDocument.ToCompactJson(set)).Policies!,
                    ],
                    read =>
                    {
                        Assert.Equal((drawn.Name, policy.Max), (read.Policies[0].Name, read.Policies[0].Max));
                        Assert.Equal(PolicyDocument.ToJson(set), PolicyDocument.ToJson(read));
                    }
                );
            }
        );
    }

    [Theory]
    [InlineData("")]
    [InlineData("""{"version":1,"policies":[{"name":"a""")]
    [InlineData("""{"version":1}{"version":1}""")]
    [InlineData("""{"version":1,"policies":[{"name":"\ud83d"}]}""")]
    public void ReadStored_DamagedText_IsAnError(string text)
    {
        PolicyFile file = PolicyFile.ReadStored(text);

        Assert.Null(file.Policies);
        Assert.StartsWith("not valid JSON", Assert.Single(file.Problems).Message, StringComparison.Ordinal);
    }

    [Fact]
    public void Revision_SameName_KeepsTheIdAndShowsTheDifference()
    {
        PolicySet running = Sample.Applied("policies: [{name: a, max: 5 IOPS}, {name: b}, {name: c}]");

        Revision next = Revision.Of(
            running,
            Sample.Valid("version: 1\npolicies: [{name: c}, {name: a, max: 6 IOPS}, {name: d, weight: 7}]"),
            Sample.Now,
            Guid.NewGuid
        );

        Assert.Equal(running.Policies[0].Id, next.Policies.Policies[1].Id);
        Assert.Equal(
            ["~ policy a: max 5 IOPS -> 6 IOPS", "+ policy d {weight: 7}", "- policy b", "~ the order of policies"],
            next.Changes
        );
        Assert.Empty(
            Revision
                .Of(next.Policies, Sample.Valid(PolicyDocument.ToYaml(next.Policies)), Sample.Now, Guid.NewGuid)
                .Changes
        );
    }

    [Fact]
    public void Revision_RenamedPolicyStatesItsId_TheOldNameGetsANewOne()
    {
        PolicySet running = Sample.Applied("policies: [{name: a}]");

        PolicySet next = Sample.Applied($"policies: [{{name: a}}, {{name: b, id: {running.Policies[0].Id}}}]", running);

        Assert.NotEqual(next.Policies[0].Id, next.Policies[1].Id);
    }

    [Fact]
    public void Revision_TemporaryCap_StaysUntilItsMatchIsRestated()
    {
        PolicySet running = Sample.Applied(
            "caps: [{match: {vms: a}, max: 5 IOPS, expires: 2027-02-01T00:00Z}, {match: {vms: b}, max: 6 IOPS}]"
        );

        Assert.Equal([5.0], Sample.Applied("", running).Caps.Select(cap => cap.Max.Iops));
        Assert.Equal(
            [7.0],
            Sample.Applied("caps: [{match: {vms: A}, max: 7 IOPS}]", running).Caps.Select(cap => cap.Max.Iops)
        );
    }
}
