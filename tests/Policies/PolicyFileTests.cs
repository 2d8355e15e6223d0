using IOFlow.Policies.Language;

namespace IOFlow.Tests.Policies;

public sealed class PolicyFileTests
{
    [Fact]
    public void Read_EveryKey_GivesItsMeaning()
    {
        PolicySet set = Sample.Valid(Sample.EveryKey);

        Assert.Equal((16384, SpareRule.ByMin), (set.NormalizationBytes, set.Spare));
        Assert.Equal(new Share("X", @"\\fs1\vms", new Rates(50000, 400 << 20)), Assert.Single(set.Shares));
        Assert.Equal(
            (6, Operations.Write, new Rates(4000, 0)),
            (set.Policies[0].Priority, set.Policies[0].Match[0].Operations, set.Policies[0].Max)
        );
        Policy office = set.Policies[1];
        Assert.Equal(["VM1", "VM2", "VM3", "test-*"], office.Match[0].VmPatterns);
        Assert.Equal(["backup/**/*.bak"], office.Match[1].Files);
        Assert.Equal(
            (new Rate(Currency.Bytes, 10 << 20), new Rates(5000, 125e6), 200),
            (office.Min!.Value, office.Max, office.Weight)
        );
        Assert.Equal(new DateTimeOffset(2027, 1, 4, 8, 0, 0, TimeSpan.Zero), Assert.Single(set.Caps).Expires);
    }

    [Theory]
    [InlineData("500iops", 500, 0)]
    [InlineData("1 500 IOPS", 1500, 0)]
    [InlineData("1,000,000 IOPS", 1e6, 0)]
    [InlineData("12.5 IOPS", 12.5, 0)]
    [InlineData("1,5 mb/S", 0, 1572864)]
    [InlineData("2\u00A0MiB / s", 0, 2097152)]
    [InlineData("8 Mbps", 0, 1e6)]
    [InlineData("0", 0, 0)]
    public void Read_RateAsPeopleTypeIt_GivesTheValue(string text, double iops, double bytes) =>
        Assert.Equal(
            new Rates(iops, bytes),
            Sample.Valid($"version: 1\npolicies:\n- name: a\n  max: {text}").Policies[0].Max
        );

    [Theory]
    [InlineData("VM8..11", "VM8 VM9 VM10 VM11")]
    [InlineData("web2-09..web2-10.lan", "web2-09.lan web2-10.lan")]
    [InlineData("10..11", "10 11")]
    public void Read_Range_ExpandsIt(string range, string names) =>
        Assert.Equal(
            names.Split(' '),
            Sample
                .Valid($"version: 1\npolicies: [{{name: a, match: {{vms: {range}}}}}]")
                .Policies[0]
                .Match[0]
                .VmPatterns
        );

    [Theory]
    [InlineData("mx: 5 IOPS", "unknown key 'mx' in a policy; did you mean 'max'?")]
    [InlineData("wieght: 5", "did you mean 'weight'?")]
    [InlineData("maximum: 5 IOPS", "did you mean 'max'?")]
    [InlineData("max: 5 IPOS", "unknown unit 'IPOS'; did you mean 'IOPS'?")]
    [InlineData("max: 5 MB", "did you mean 'MB/s'?")]
    [InlineData("max: 5 MBps", "'MBps' is ambiguous")]
    [InlineData("max: 5 Mb/s", "'Mb/s' is ambiguous")]
    [InlineData("max: 1,000 IOPS", "'1,000' is ambiguous: write 1000")]
    [InlineData("\tmax: 5 IOPS", "not tabs")]
    [InlineData("max: [500 IOPS, 0,5 MB/s]", "write 0.5")]
    [InlineData("max: []", "empty list")]
    [InlineData("match: {files: ['/D:/a.vhdx']}", "relative to the share")]
    [InlineData("max: 500", "needs a unit")]
    [InlineData("max: -5 IOPS", "negative")]
    [InlineData("max: 1e30 IOPS", "out of range")]
    [InlineData("max:", "has no value")]
    [InlineData("max: [5 IOPS, 6 IOPS]", "two values of one kind")]
    [InlineData("min: [5 IOPS, 6 MB/s]", "one unit")]
    [InlineData("weight: 0", "whole number from 1")]
    [InlineData("priority: hihg", "did you mean 'high'?")]
    [InlineData("priority: 8", "from 0 to 7")]
    [InlineData("id: 12", "not a GUID")]
    [InlineData("NAME: b", "given twice")]
    [InlineData("match:", "'match' is empty")]
    [InlineData("match: {vms: []}", "would match nothing")]
    [InlineData("match: {vms: [VM9..1]}", "runs backwards")]
    [InlineData("match: {vms: [“a”]}", "typographic quotes")]
    [InlineData("match: {operations: [wirte]}", "did you mean 'write'?")]
    [InlineData("match: {disks: [a/b.vhdx]}", "use 'files'")]
    [InlineData(@"match: {files: ['D:\vms\a.vhdx']}", "relative to the share")]
    [InlineData("match: {files: [\"sql\\new.vhdx\"]}", "use single quotes")]
    [InlineData("match: {files: [\"sql\\data.vhdx\"]}", "single quotes")]
    [InlineData("match: {disks: [*.vhdx]}", "in quotes")]
    [InlineData("min: 101%", "0.1% to 100%")]
    [InlineData("burst: {rate: 3 IOPS, for: 1 s}", "needs a 'max' in the same unit")]
    [InlineData("gears: {base: 6%}", "must be IOPS or bytes a second")]
    [InlineData("gears: {count: 4}", "no 'base'")]
    [InlineData("gears: {base: 6 IOPS, count: 17}", "from 1 to 16")]
    [InlineData("route: [a, b, A]", "comes back to 'a', which is a loop")]
    [InlineData("route: a b", "write a chain as a list")]
    [InlineData("route: []", "names no scanner")]
    [InlineData("unscanned: allow", "this policy has none")]
    [InlineData("match: {users: [S-1-5-83-1-1-2-3-4]}", "is a VM's SID")]
    [InlineData("match: {users: [S-1-5-x]}", "not a SID")]
    [InlineData(@"match: {users: ['a\b\c']}", "not an account")]
    [InlineData("match: {hosts: [10.0.0.0/24]}", "for a subnet")]
    [InlineData("match: {hosts: [.]}", "not a host's name")]
    [InlineData("match: {hosts: [hv9..1]}", "runs backwards")]
    [InlineData("match: {vms: [a1..2000], hosts: [h1..2000]}", "past the limit")]
    public void Read_WrongLine_NamesTheLineAndTheCause(string line, string cause)
    {
        PolicyFile file = PolicyFile.Read($"version: 1\npolicies:\n  - name: a\n    {line}\n");

        Assert.Null(file.Policies);
        Problem error = Assert.Single(file.Problems, problem => !problem.IsWarning);
        Assert.Equal(4, error.Position.Line);
        Assert.Contains(cause, error.Message);
    }

    [Theory]
    [InlineData("min: 40%, max: 30%", "more than 'max'")]
    [InlineData("max: 3 IOPS, burst: {rate: 3 IOPS, for: 1 s}", "lower than its rate")]
    [InlineData("max: 1 IOPS, burst: {rate: 3 IOPS, for: 60}", "needs a unit of time")]
    [InlineData("gears: {base: 6 IOPS}, min: 6 IOPS", "whose base is the floor")]
    [InlineData("gears: {base: 6 IOPS}, max: 60 IOPS", "whose top is the ceiling")]
    public void Read_WrongPair_NamesTheCause(string fields, string cause) =>
        Assert.Contains(
            cause,
            Assert
                .Single(PolicyFile.Read($"version: 1\npolicies: [{{name: a, match: {{}}, {fields}}}]").Problems)
                .Message
        );

    [Fact]
    public void Read_ManyMistakes_ListsThemAllInOrder()
    {
        PolicyFile file = PolicyFile.Read(
            """
            verison: 1
            vms: { a: { uid: 1 },
                   b: { uid: 1 } }
            policies:
              - { name: p, match: { vms: [a] }, min: 9 IOPS, max: 8 IOPS }
              - { name: P, match: { vms: [b] } }
              - { name: q, match: { vms: [a] } }
              - { match: { vms: [c] } }
            caps:
              - { match: {}, max: 1 IOPS, expires: 2027-01-04 08:00 }
            """
        );

        Assert.Equal([1, 1, 3, 5, 6, 7, 8, 10], file.Problems.Select(problem => problem.Position.Line));
    }

    [Theory]
    [InlineData("", "empty")]
    [InlineData("version: 2", "not supported")]
    [InlineData("- a", "must be a map")]
    [InlineData("version: 1\n---\nversion: 1", "second YAML document")]
    [InlineData("version: 1\npolicies:\n\t- name: a", "not tabs")]
    [InlineData("version: 1\npolicies: [{name: a", "not valid YAML")]
    [InlineData("version: 1\n# B\uFFFDro", "save the file as UTF-8")]
    public void Read_WrongFile_SaysWhy(string text, string cause) =>
        Assert.Contains(PolicyFile.Read(text).Problems, problem =>
            !problem.IsWarning && problem.Position.Line > 0 && problem.Message.Contains(cause)
        );

    [Theory]
    [InlineData("priority: high", "can starve others")]
    [InlineData("weight: 100", "do not reorder")]
    [InlineData("priority: high, max: 5 IOPS", null)]
    public void Read_RiskyPolicy_WarnsAndAccepts(string keys, string? warning)
    {
        PolicyFile file = PolicyFile.Read($"version: 1\npolicies: [{{name: a, match: {{}}, {keys}}}]");

        Assert.NotNull(file.Policies);
        Assert.Equal(
            warning is null ? [] : [true],
            file.Problems.Select(problem => problem.IsWarning && problem.Message.Contains(warning ?? ""))
        );
    }

    [Theory]
    [InlineData("{vms: ['web-*']}", "{vms: [WEB-1, 'web-a*']}", true)]
    [InlineData("{vms: [VM1..30]}", "{vms: [vm7], disks: [a.vhdx], operations: [read]}", true)]
    [InlineData("[{operations: read}, {operations: write}]", "{vms: [a]}", true)]
    [InlineData("{files: ['**/*.vhdx']}", "{files: ['sql/**/a?.vhdx', b.vhdx]}", true)]
    [InlineData("{vms: [a]}", "{vms: [a, b]}", false)]
    [InlineData("{vms: [a]}", "{vms: [a], operations: [create]}", false)]
    [InlineData("{files: ['sql/*']}", "{files: ['sql/**']}", false)]
    [InlineData("{vms: ['a?']}", "{vms: ['a*']}", false)]
    [InlineData("{vms: [a], shares: [X]}", "{vms: [a]}", false)]
    public void Read_LaterPolicy_IsRefusedOnlyIfItCanNeverMatch(string first, string second, bool shadowed)
    {
        PolicyFile file = PolicyFile.Read(
            $"version: 1\npolicies:\n- {{name: a, match: {first}}}\n- {{name: b, match: {second}}}"
        );

        Assert.Equal(
            shadowed ? [4] : [],
            file.Problems.Where(problem => problem.Message.Contains("go to 'a' (line 3)"))
                .Select(problem => problem.Position.Line)
        );
        Assert.Equal(shadowed, file.Policies is null);
    }

    [Theory]
    [InlineData("400 IOPS", "{vms: b}", null)]
    [InlineData("650 IOPS", "{vms: b, shares: Y}", null)]
    [InlineData(
        "650 IOPS",
        "{vms: b, shares: [X, Y]}",
        "add up to 1250 IOPS of its capacity of 1000 IOPS, a shortfall of 250 IOPS"
    )]
    [InlineData("50 MB/s", @"{vms: b, shares: '\\FS1\vms'}", "a shortfall of 10 MB/s")]
    public void Read_Floors_AreAdmittedAgainstDeclaredCapacity(string floor, string match, string? refusal)
    {
        PolicyFile file = PolicyFile.Read(
            $$"""
            version: 1
            shares: { X: { path: //fs1/vms, capacity: [1000 IOPS, 100 MB/s] }, Y: { capacity: 2000 IOPS } }
            policies:
              - { name: a, match: { vms: a }, min: 600 IOPS }
              - { name: b, match: {{match}}, min: {{floor}} }
            """
        );

        Assert.Equal(
            refusal is null ? [] : [(5, true)],
            file.Problems.Select(problem => (problem.Position.Line, problem.Message.Contains(refusal ?? "")))
        );
    }

    [Theory]
    [InlineData("nesting")]
    [InlineData("aliases")]
    [InlineData("names")]
    [InlineData("combinations")]
    [InlineData("policies")]
    [InlineData("wildcards")]
    [InlineData("declared VMs")]
    [InlineData("characters")]
    public void Read_PastALimit_NamesIt(string limit)
    {
        static string Each(int count, Func<int, string> line) => string.Concat(Enumerable.Range(1, count).Select(line));
        string text = limit switch
        {
            "nesting" => $"caps: {new string('[', 100_000)}",
            "aliases" => $"a0: &a0 x\n{Each(20, i => $"a{i}: &a{i} [{Each(9, _ => $"*a{i - 1}, ")}]\n")}",
            "names" => "policies: [{name: a, match: {vms: [VM1..99999999999999999999]}}]",
            "combinations" =>
                $"policies: [{{name: a, match: {{vms: [VM1..100000], disks: [{Each(11, i => $"d{i}, ")}]}}}}]",
            "policies" => $"policies:\n{Each(Limits.Entries + 1, _ => "- a\n")}",
            "declared VMs" =>
                $"vms: {{{Each(2000, i => $"v{i}: {{uid: {i}}}, ")}}}\npolicies: [{{name: a, match: {{vms: 'v*', disks: [{Each(600, i => $"d{i}, ")}]}}}}]",
            "wildcards" => $"policies:\n{Each(10_000, i => $"- {{name: p{i}, match: {{vms: '*-{i}-*'}}}}\n")}",
            _ => $"policies: [{{name: {new string('a', 2000)}}}]",
        };

        Assert.Contains(PolicyFile.Read($"version: 1\n{text}").Problems, problem =>
            problem.Message.Contains("past the limit") && problem.Message.Contains(limit)
        );
    }
}
