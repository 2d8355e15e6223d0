using System.Net.Http.Json;
using System.Text.Json.Nodes;

namespace IOFlow.Tests.Controller;

public sealed class ImportServiceTests : ServedTest
{
    private const string Disks = "VMName,Path,QoSPolicyID,MinimumIOPS,MaximumIOPS\ndb,D:\\os.vhdx,,0,";

    [Fact]
    public async Task Post_Exports_GivesAFileOrItsProblemsAndChangesNothing()
    {
        using HttpClient client = new() { BaseAddress = Service.Access!.Addresses[0] };
        client.DefaultRequestHeaders.Authorization = new("Bearer", LocalToken);
        async Task<JsonNode> PostAsync(string text)
        {
            using HttpResponseMessage reply = await client.PostAsJsonAsync(
                "/v1/imports",
                new { files = new[] { new { name = "disks.csv", text } } }
            );
            return JsonNode.Parse(await reply.EnsureSuccessStatusCode().Content.ReadAsStringAsync())!;
        }

        JsonNode accepted = await PostAsync($"{Disks}700");
        JsonNode refused = await PostAsync($"{Disks}many");

        Assert.Equal("700 IOPS", (string?)JsonNode.Parse((string)accepted["document"]!)!["policies"]![0]!["max"]);
        JsonNode problem = Assert.Single(refused["problems"]!.AsArray())!;
        Assert.Equal(
            ("", "disks.csv", 2, false),
            ((string?)refused["document"], (string?)problem["file"], (int)problem["line"]!, (bool)problem["warning"]!)
        );
        Assert.Equal(0u, Admin.GetStatus(new()).Generation);
    }
}
