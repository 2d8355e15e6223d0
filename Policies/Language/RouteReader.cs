namespace IOFlow.Policies.Language;

/// <summary>Reads a policy's <c>route</c>: one scanner's name, or a chain of them.</summary>
internal sealed class RouteReader(ProblemList problems)
{
    private readonly HashSet<string> _hops = [];

    public List<string> Read(Fields policy)
    {
        Node? given = policy.Given("route");
        if (given is null && policy.Given("unscanned") is { } stray)
        {
            problems.Error(
                stray.Position,
                "'unscanned' is for a 'route', and this policy has none; put it beside the route"
            );
        }

        if (given is Sequence { Items: [] })
        {
            problems.Error(
                given.Position,
                $"'route' names no scanner; write 'route: {HopName.Default}', or leave it out"
            );
        }

        List<string> route = [];
        foreach (Node item in given is Text ? [given] : Fields.Items(given))
        {
            if (Fields.Read(item, problems, "a scanner in 'route'", text => Parse(text, route)) is { } hop)
            {
                route.Add(hop);
            }
        }

        return route;
    }

    private string Parse(string text, List<string> earlier)
    {
        string hop = HopName.Parse(text)
            ?? throw new ProblemException(
                $"'{text}' is not {HopName.Form}; write a chain as a list, like [first, second]"
            );
        if (_hops.Count == Limits.Hops && !_hops.Contains(hop))
        {
            throw new ProblemException($"the routes are past the limit of {Limits.Hops} different scanners");
        }

        _hops.Add(hop);
        return earlier.Contains(hop)
            ? throw new ProblemException($"the route comes back to '{hop}', which is a loop")
            : hop;
    }
}
