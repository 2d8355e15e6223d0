using System.Text.Json.Nodes;
using IOFlow.Lab;
using IOFlow.Tests.EndToEnd;

namespace IOFlow.Tests.Compatibility;

/// <summary>The fields of alerts and calibrations are frozen with the protos, whose JSON form those outputs are.</summary>
[Trait("Lane", "1")]
public sealed class JsonOutputTests : LabTest
{
    [Fact]
    public async Task Json_OfEachCommand_KeepsItsKeysAndTheirKinds()
    {
        await Lab.UpAsync(Ceiling("300 IOPS"), Lab.Folder("disk", disks: 1));
        Lab.StartFio(new FioJob(1, Up, 4));
        await FlowAsync("vm1", flow => flow.Iops > 0);
        Lab.Write("prices.yaml", "{version: 1, currency: USD, per-gb-month: 1, per-iops-month: 1}");
        Lab.Write("topology.yaml", "{version: 1, links: [{from: a, to: b, bandwidth: 1 Gbps}]}");
        string[] commands =
        [
            "flows",
            "top --count 1",
            "explain vm1",
            "status",
            "alerts",
            "bill --prices prices.yaml",
            "export",
            "topology apply topology.yaml",
            "topology",
            $"apply {Lab.Write("next.yaml", Ceiling("400 IOPS", "vm1, nobody"))}",
            "rollback",
            "ceiling --timeout=5s limited 350IOPS",
            "token create --role join",
            "token list",
            "history",
        ];

        List<string> facts = [];
        foreach (
            string[] command in commands
                .Select(command => (string[])[.. command.Split(' '), "--state", Lab.State])
                .Append(["validate", "next.yaml"])
                .Append(["simulate", Frozen.PathOf("scenario-1.yaml")])
        )
        {
            string name = string.Join('-', command.TakeWhile(word => word.All(char.IsAsciiLetter)));
            facts.AddRange(
                Frozen.Facts(name, JsonNode.Parse(await Lab.IOFlow([.. command, "--json"]).SucceedAsync()), shape: true)
            );
        }

        // These have the machine's name for a key, or depend on the hour.
        Frozen.Holds("json.txt", facts.Where(fact => !fact.Contains(".locations.") && !fact.Contains(".gaps[]")));
    }
}
