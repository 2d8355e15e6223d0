using System.Text.Json.Nodes;
using IOFlow.Lab;
using Microsoft.Data.Sqlite;

namespace IOFlow.Tests.Compatibility;

/// <summary>The fixtures in the folder of this name. With IOFLOW_FREEZE=1, what is new is added; nothing is ever taken out.</summary>
internal static class Frozen
{
    private static bool Freezes => Environment.GetEnvironmentVariable("IOFLOW_FREEZE") == "1";

    public static string PathOf(string name) =>
        Path.GetFullPath(Path.Combine(Deployment.Programs, "../../tests/Compatibility/Frozen", name));

    /// <summary>Each frozen line must still be among the facts.</summary>
    /// <param name="all">Each fact must be frozen, too.</param>
    public static void Holds(string name, IEnumerable<string> facts, bool all = false)
    {
        string[] now = [.. facts.Distinct()];
        if (Freezes)
        {
            File.AppendAllLines(
                PathOf(name),
                [.. now.Except(File.Exists(PathOf(name)) ? File.ReadAllLines(PathOf(name)) : [])]
            );
        }

        string[] frozen = File.ReadAllLines(PathOf(name));
        Assert.NotEmpty(frozen);
        Assert.True(!frozen.Except(now).Any(), $"no longer true, of {name}:\n{string.Join('\n', frozen.Except(now))}");
        Assert.True(
            !all || !now.Except(frozen).Any(),
            $"run the tests with IOFLOW_FREEZE=1 to add to {name}:\n{string.Join('\n', now.Except(frozen))}"
        );
    }

    /// <summary>Messages as an earlier version wrote them, one a line in hexadecimal.</summary>
    public static byte[][] Bytes(string name, params byte[][] today)
    {
        if (Freezes && !File.Exists(PathOf(name)))
        {
            File.WriteAllLines(PathOf(name), today.Select(Convert.ToHexString));
        }

        return [.. File.ReadLines(PathOf(name)).Select(Convert.FromHexString)];
    }

    /// <summary>A line for each value, with its path. A shape has the value's kind in its place, and no indexes.</summary>
    public static IEnumerable<string> Facts(string path, JsonNode? node, bool shape = false) =>
        node switch
        {
            JsonObject map => map.SelectMany(entry => Facts($"{path}.{entry.Key}", entry.Value, shape)),
            JsonArray list => list.SelectMany((item, index) => Facts($"{path}[{(shape ? "" : index)}]", item, shape))
                .Prepend($"{path} list"),
            null => [],
            _ =>
            [
                $"{path} {(shape ? $"{node.GetValueKind()}".Replace("True", "Boolean").Replace("False", "Boolean") : node.ToJsonString())}",
            ],
        };

    /// <summary>Makes ioflow.db in the folder from a dump, and returns its path.</summary>
    public static string Database(string name, string folder)
    {
        string path = Path.Combine(folder, "ioflow.db");
        using SqliteConnection database = new(
            $"{new SqliteConnectionStringBuilder { DataSource = path, Pooling = false }}"
        );
        database.Open();
        using SqliteCommand dump = new(File.ReadAllText(PathOf(name)), database);
        dump.ExecuteNonQuery();
        return path;
    }
}
