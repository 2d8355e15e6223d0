using IOFlow.Policies.Language;

namespace IOFlow.Simulator.Language;

/// <summary>The things of one kind that a scenario declares. Their names ignore letter case.</summary>
/// <param name="what">"host", for messages.</param>
/// <param name="section">The key under which they are declared.</param>
internal sealed class Declared<T>(string what, string section, int limit, ProblemList problems)
{
    private readonly Dictionary<string, (string Name, int Line)> _names = new(StringComparer.OrdinalIgnoreCase);

    /// <summary>In the file's order.</summary>
    public Dictionary<string, T> All { get; } = [];

    public void Add(string name, Position position, T value)
    {
        if (All.Count == limit)
        {
            throw new ProblemException($"this is past the limit of {limit:N0} {what}s", position);
        }

        if (_names.TryAdd(name, (name, position.Line)))
        {
            All[name] = value;
        }
        else
        {
            problems.Error(position, $"the {what} '{name}' is already declared on line {_names[name].Line}");
        }
    }

    /// <summary>The name as it was declared.</summary>
    public string Find(string name) =>
        _names.TryGetValue(name, out (string Name, int) found)
            ? found.Name
            : throw new ProblemException($"there is no {what} '{name}' under '{section}'");

    public IEnumerable<string> FindRange(string range) => NameRange.Expand(Checked(range)).Select(Find);

    /// <summary>Throws for a malformed range.</summary>
    public string Checked(string range) =>
        NameRange.Count(range) <= limit
            ? range
            : throw new ProblemException($"'{range}' is past the limit of {limit:N0} {what}s");
}
