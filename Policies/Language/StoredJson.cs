using System.Text;
using System.Text.Json;

namespace IOFlow.Policies.Language;

/// <summary>Reads what <see cref="PolicyDocument.ToCompactJson"/> wrote, far faster than YAML is read and with no limit of size.</summary>
internal static class StoredJson
{
    public static Node Parse(string text)
    {
        Utf8JsonReader reader = new(Encoding.UTF8.GetBytes(text));
        try
        {
            reader.Read();
            Node root = Read(ref reader);

            // This throws if anything follows.
            reader.Read();
            return root;
        }
        catch (Exception error) when (error is JsonException or InvalidOperationException)
        {
            throw new ProblemException($"not valid JSON: {error.Message}");
        }
    }

    private static Node Read(ref Utf8JsonReader reader)
    {
        Position position = new(1, (int)reader.TokenStartIndex + 1);
        switch (reader.TokenType)
        {
            case JsonTokenType.StartObject:
                Map map = new(position, []);
                while (reader.Read() && reader.TokenType != JsonTokenType.EndObject)
                {
                    Node key = Read(ref reader);
                    reader.Read();
                    map.Entries.Add((key, Read(ref reader)));
                }

                return map;
            case JsonTokenType.StartArray:
                Sequence list = new(position, []);
                while (reader.Read() && reader.TokenType != JsonTokenType.EndArray)
                {
                    list.Items.Add(Read(ref reader));
                }

                return list;
            case JsonTokenType.PropertyName or JsonTokenType.String:
                return new Text(position, reader.GetString()!, IsPlain: false);
            default:
                return new Text(position, Encoding.UTF8.GetString(reader.ValueSpan), IsPlain: true);
        }
    }
}
