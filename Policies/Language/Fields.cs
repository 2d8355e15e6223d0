using System.Globalization;

namespace IOFlow.Policies.Language;

/// <summary>The keys of one map, read so that every mistake is recorded and none stops the rest.</summary>
internal sealed class Fields
{
    private readonly List<(string Key, Position Position, Node Value)> _entries;
    private readonly ProblemList _problems;
    private readonly Node _node;

    /// <param name="what">"a policy", for messages.</param>
    public Fields(Node node, ProblemList problems, string what, string[] keys)
    {
        (_node, _problems, _entries) = (node, problems, Entries(node, problems, what));
        _entries.RemoveAll(entry =>
        {
            if (keys.Contains(entry.Key) || keys.Contains(entry.Key, StringComparer.OrdinalIgnoreCase))
            {
                return false;
            }

            string hint =
                entry.Key.All(char.IsAsciiDigit) || entry.Key.StartsWith("000", StringComparison.Ordinal)
                    ? "a comma ends a value here, so write numbers without one"
                : entry.Key.Contains(':') ? "a space must follow the colon"
                : Suggestion.For(entry.Key, keys);
            problems.Error(entry.Position, $"unknown key '{entry.Key}' in {what}; {hint}");
            return true;
        });
    }

    /// <summary>A map's entries by their own names, with YAML's merge key applied.</summary>
    public static List<(string Key, Position Position, Node Value)> Entries(
        Node? node,
        ProblemList problems,
        string what
    )
    {
        List<(string Key, Position Position, Node Value)> entries = [];
        if (node is not Map map)
        {
            if (node is { IsBlank: false })
            {
                problems.Error(node.Position, $"{what} must be a map of 'key: value' entries");
            }

            return entries;
        }

        Dictionary<string, int> lines = new(entries.Capacity = map.Entries.Count, StringComparer.OrdinalIgnoreCase);
        Queue<Map> merged = new([map]);
        for (int maps = 0; merged.TryDequeue(out Map? next); maps++)
        {
            foreach ((Node keyNode, Node value) in next.Entries)
            {
                if (keyNode is Text { Value: "<<", IsPlain: true } && Items(value).All(item => item is Map))
                {
                    Items(value).ForEach(item => merged.Enqueue((Map)item));
                }
                else if (Read(keyNode, problems, "a key", text => text) is not { } key)
                {
                    continue;
                }
                else if (lines.TryAdd(key, keyNode.Position.Line))
                {
                    entries.Add((key, keyNode.Position, value));
                }
                else if (maps == 0)
                {
                    problems.Error(
                        keyNode.Position,
                        $"'{key}' is given twice in {what}; the first is on line {lines[key]}"
                    );
                }
            }
        }

        return entries;
    }

    /// <summary>A single value stands for a list of one.</summary>
    public static List<Node> Items(Node? node) =>
        node switch
        {
            null or { IsBlank: true } => [],
            Sequence sequence => sequence.Items,
            _ => [node],
        };

    /// <summary>Parses a single value. On a problem, records it and returns the default.</summary>
    public static T? Read<T>(Node node, ProblemList problems, string what, Func<string, T> parse)
    {
        try
        {
            return parse(CleanText(node, what));
        }
        catch (ProblemException problem)
        {
            problems.Error(node.Position, problem.Message);
            return default;
        }
    }

    /// <summary>The key's value, even if it is null.</summary>
    public Node? Raw(string key)
    {
        foreach ((string given, _, Node value) in _entries)
        {
            if (given.Equals(key, StringComparison.OrdinalIgnoreCase))
            {
                return value;
            }
        }

        return null;
    }

    /// <summary>The key's value; null stands for a key that is left out, as JSON writers mean it.</summary>
    public Node? Given(string key) => Raw(key) is { } node and not Text { IsNull: true } ? node : null;

    public T? Get<T>(string key, Func<string, T> parse) =>
        Given(key) is { } node ? Read(node, _problems, $"'{key}'", parse) : default;

    /// <summary>The index of the key's value among the choices.</summary>
    public int? Choice(string key, params string[] choices) =>
        Get<int?>(key, text => Suggestion.Choose(text, $"'{key}' cannot be", choices));

    /// <summary>An error for each of the keys that is given.</summary>
    public void Refuse(string reason, params string[] keys)
    {
        foreach (string key in keys.Where(key => Given(key) is not null))
        {
            _problems.Error(Given(key)!.Position, $"'{key}' {reason}");
        }
    }

    /// <param name="isBudget">Otherwise it is a capacity, which is neither zero nor a percentage.</param>
    public Rates GetRates(string key, bool isBudget)
    {
        Rates rates = default;
        if (Given(key) is not { } given)
        {
            return rates;
        }

        if (
            given is Sequence { Items: [] }
            || (given is Sequence { Items.Count: > 1 } list && list.Items.Any(item => item is Text { Value: "0" }))
        )
        {
            _problems.Error(
                given.Position,
                $"'{key}' has an empty list or a bare 0 in one; in a list write 0.5, not 0,5"
            );
            return rates;
        }

        foreach (Node item in given is Text ? [given] : Items(given))
        {
            Rate? rate = Read<Rate?>(item, _problems, $"'{key}'", text => Units.ParseRate(text));
            if (rate is { Currency: Currency.DeviceNanoseconds } && !isBudget)
            {
                _problems.Error(item.Position, $"'{key}' takes IOPS or bytes a second, not a percentage");
            }
            else if (rate is { PerSecond: 0 } && !isBudget)
            {
                _problems.Error(item.Position, $"'{key}' must be more than zero; leave it out if it is not known");
            }
            else if (rate is { PerSecond: > 0 } next)
            {
                if (rates[next.Currency] != 0)
                {
                    _problems.Error(
                        item.Position,
                        $"'{key}' has two values of one kind; give at most one in each unit"
                    );
                }

                rates = rates.With(next);
            }
        }

        return rates;
    }

    public void RequireVersion()
    {
        Require("version", "'version' is missing; start the file with 'version: 1'");
        Get("version", text =>
            text is "1" or "1.0"
                ? 1
                : throw new ProblemException($"version '{text}' is not supported; the only one is 1")
        );
    }

    public void Require(string key, string message)
    {
        if (Given(key) is null && _node is Map or { IsBlank: true })
        {
            _problems.Error(_node.Position, message);
        }
    }

    private static string CleanText(Node node, string what)
    {
        if (node is not Text text)
        {
            throw new ProblemException($"{what} takes a single value, not a {(node is Map ? "map" : "list")}");
        }

        if (text.Value.Length > Limits.TextLength)
        {
            throw new ProblemException($"{what} is past the limit of {Limits.TextLength:N0} characters");
        }

        foreach (char c in text.Value)
        {
            if (
                char.GetUnicodeCategory(c)
                    is UnicodeCategory.Control
                        or UnicodeCategory.LineSeparator
                        or UnicodeCategory.ParagraphSeparator
                || c is '\u00A0' or '\u200B' or '\uFEFF'
            )
            {
                throw new ProblemException(
                    $"{what} has the invisible character U+{(int)c:X4}; if it came from a backslash in double quotes, use single quotes"
                );
            }
        }

        string value = text.Value.Trim();
        return value switch
        {
            "" => throw new ProblemException($"{what} has no value"),
            ['“' or '‘' or '„', ..] when text.IsPlain => throw new ProblemException(
                $"{value} has typographic quotes; use plain ones"
            ),
            _ => value,
        };
    }
}
