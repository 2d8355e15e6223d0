using IOFlow.Policies.Language;

namespace IOFlow.Tests.Policies;

/// <summary>Percentages, gears and bursts in the policy file.</summary>
public sealed class ElasticPolicyTests
{
    [Theory]
    [InlineData("", "{vms: b}", "min: 40%", null)]
    [InlineData("", "{vms: b}", "min: 40.01%", "add up to 100.01%")]
    [InlineData("", "{vms: b, shares: Y}", "min: 50%", "share 'Y'")]
    [InlineData("shares: {X: {capacity: 1000 IOPS}}", "{vms: b}", "min: 401 IOPS", "share 'X'")]
    [InlineData("shares: {X: {capacity: 1000 IOPS}}", "{vms: b}", "gears: {base: 400 IOPS}", null)]
    [InlineData("shares: {X: {capacity: 1000 IOPS}}", "{vms: b}", "gears: {base: 401 IOPS}", "share 'X'")]
    [InlineData("", "{vms: [b, c]}", "per: vm, min: 25%", "110%")]
    [InlineData("shares: {X: {capacity: 50%}}", "{vms: b}", "min: 1%", "not a percentage")]
    public void Read_BesideAFloorOf60Percent_AdmitsWhatFits(string shares, string match, string keys, string? refusal)
    {
        PolicyFile file = PolicyFile.Read(
            $"version: 1\n{shares}\npolicies: [{{name: a, match: {{vms: a}}, min: 60%}}, {{name: b, match: {match}, {keys}}}]"
        );

        Assert.Equal(refusal is null ? 0 : 1, file.Problems.Count);
        Assert.All(file.Problems, problem => Assert.Contains(refusal!, problem.Message));
    }

    [Fact]
    public void Read_PercentagesOnDifferentShares_AreNotAddedUp() =>
        Assert.Empty(
            PolicyFile
                .Read(
                    "version: 1\npolicies: [{name: a, match: {shares: X}, min: 60%}, {name: b, match: {shares: Y}, min: 60%}]"
                )
                .Problems
        );

    [Fact]
    public void Export_ReadsBackTheSame()
    {
        PolicySet set = Sample.Valid(
            """
            version: 1
            retention: 400 days
            promotion: { order: fairness-first, below: 85 % }
            policies:
              - { name: a, match: { vms: a }, min: 12.5%, max: [33.33%, 10 MB/s] }
              - { name: b, match: { vms: b }, gears: { base: 600 IOPS, count: 3 }, max: 50 MB/s }
              - { name: c, match: { vms: c }, max: 300 IOPS, burst: { rate: 3000 IOPS, for: 30 min } }
            """
        );

        PolicySet back = Sample.Valid(PolicyDocument.ToYaml(set));

        Assert.Equal((TimeSpan.FromDays(400), new Promotion(true, 0.85)), (back.Retention, back.Promotion));
        Assert.Equal(
            set.Policies.Select(policy => (policy.Min, policy.Max, policy.Gears, policy.Burst)),
            back.Policies.Select(policy => (policy.Min, policy.Max, policy.Gears, policy.Burst))
        );
        Assert.Equal(
            (0.125e9, 1800),
            (back.Policies[0].Min!.Value.PerSecond, back.Policies[2].Burst!.For.TotalSeconds)
        );
    }
}
