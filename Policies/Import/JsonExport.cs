using System.Text;
using System.Text.Json;
using IOFlow.Policies.Language;

namespace IOFlow.Policies.Import;

/// <summary>What ConvertTo-Json writes: a list of objects, or one alone.</summary>
internal static class JsonExport
{
    /// <summary>Stops after <paramref name="most"/> rows. A syntax error throws.</summary>
    public static List<ExportRow> Rows(string text, int most)
    {
        byte[] bytes = Encoding.UTF8.GetBytes(text);
        Utf8JsonReader json = new(
            bytes,
            new JsonReaderOptions { AllowTrailingCommas = true, CommentHandling = JsonCommentHandling.Skip }
        );
        List<ExportRow> rows = [];
        (int line, int counted) = (1, 0);
        try
        {
            json.Read();
            int depth = EnterList(ref json);
            for (; json.TokenType != JsonTokenType.EndArray && rows.Count < most; json.Read())
            {
                line += bytes.AsSpan(counted..(int)json.TokenStartIndex).Count((byte)'\n');
                counted = (int)json.TokenStartIndex;
                rows.Add(ReadRow(ref json, line));
                if (depth == 0)
                {
                    break;
                }
            }

            while (rows.Count < most && json.Read())
            {
                // The reader throws at whatever follows the first value.
            }

            return rows;
        }
        catch (JsonException error)
        {
            throw new ProblemException(
                $"not valid JSON: {error.Message.Split(" LineNumber:")[0].TrimEnd('.')}",
                new Position((int)(error.LineNumber ?? 0) + 1, 1)
            );
        }
        catch (InvalidOperationException error)
        {
            // Half of a surrogate pair, in an escape.
            throw new ProblemException($"not valid JSON: {error.Message.TrimEnd('.')}", new Position(line, 1));
        }
    }

    /// <summary>Moves to the first row, and returns its depth. Windows PowerShell can wrap a list as {"value": [], "Count": 0}.</summary>
    private static int EnterList(ref Utf8JsonReader json)
    {
        Utf8JsonReader ahead = json;
        if (
            ahead.TokenType == JsonTokenType.StartObject
            && ahead.Read()
            && ahead.TokenType == JsonTokenType.PropertyName
            && ahead.ValueTextEquals("value"u8)
        )
        {
            ahead.Read();
        }

        if (ahead.TokenType == JsonTokenType.StartArray)
        {
            ahead.Read();
            json = ahead;
        }

        return json.CurrentDepth;
    }

    private static ExportRow ReadRow(ref Utf8JsonReader json, int line)
    {
        ExportRow row =
            json.TokenType == JsonTokenType.StartObject
                ? new(line)
                : throw new ProblemException("a policy or a disk must be a JSON object", new Position(line, 1));
        while (json.Read() && json.TokenType == JsonTokenType.PropertyName)
        {
            string heading = json.GetString()!;
            json.Read();
            if (ExportRow.Uses(heading))
            {
                row.Add(
                    heading,
                    TextOf(JsonElement.ParseValue(ref json))
                        ?? throw new ProblemException($"{heading} must be a single value", new Position(line, 1))
                );
            }
            else
            {
                json.Skip();
            }
        }

        return row;
    }

    // A GUID or an enumeration that has properties added to it comes as {"value": ..., "Guid": ...}.
    private static string? TextOf(JsonElement value) =>
        value.ValueKind switch
        {
            JsonValueKind.Object => value.TryGetProperty("value", out JsonElement inner) ? TextOf(inner) : null,
            JsonValueKind.Array => null,
            _ => value.ToString(),
        };
}
