using System.Text;

namespace IOFlow.PowerShell;

/// <summary>The running policy set as the controller exports it, to read or to edit. The controller judges the result.</summary>
internal sealed class Document
{
    private static readonly string[] Sections = ["shares", "vms", "policies", "caps"];

    private readonly HashSet<string> _original;

    private Document(JObject root, long generation, DateTimeOffset now)
    {
        (Root, Generation, Now) = (root, generation, now);
        root["caps"] = new JArray(Caps.Where(cap => !HasExpired(cap)));
        _original = [.. Lines().Select(line => line.Text)];
    }

    public JObject Root { get; }

    public long Generation { get; }

    public DateTimeOffset Now { get; }

    public JObject Shares => (JObject)Root["shares"]!;

    public JObject Vms => (JObject)Root["vms"]!;

    public JArray Policies => (JArray)Root["policies"]!;

    public JArray Caps => (JArray)Root["caps"]!;

    public static Document Read(ControllerClient controller, CancellationToken stop)
    {
        JToken reply = controller.Get("policies?json=true&peek=true", stop);
        return new((JObject)Json.Parse(reply.Text("document")), reply.Whole("generation"), controller.Now);
    }

    public JObject? FindPolicy(string name) =>
        (JObject?)Policies.FirstOrDefault(policy => Names.Same(policy.Text("name"), name));

    public JObject PolicyNamed(string name) => FindPolicy(name) ?? throw Failure.Missing("policy", name);

    /// <summary>A temporary cap goes on top of a permanent one with the same match, which is to be there afterwards.</summary>
    public void SetCap(JToken cap) =>
        Root["caps"] = new JArray(Caps.Where(old => !Matches.SameCap(old, cap)).Append(cap));

    /// <summary>JSON with a line for each entry, so that a problem's line tells whose it is.</summary>
    public PolicyText ToText()
    {
        Line[] lines = [.. Lines()];
        StringBuilder text = new();
        foreach (Line line in lines)
        {
            text.Append(line.Text).Append(line.Ending).Append('\n');
        }

        Line? At(JToken problem) => lines.ElementAtOrDefault((int)problem.Whole("line") - 1);
        return new PolicyText(text.ToString(), Generation)
        {
            Place = problem => At(problem)?.Subject,
            IsNews = problem => At(problem) is not { } line || !(line.IsEnded || _original.Contains(line.Text)),
        };
    }

    private bool HasExpired(JToken cap) => cap.Time("expires")?.ToUniversalTime() <= Now.UtcDateTime;

    private IEnumerable<Line> Lines()
    {
        string settings = new JObject(Root.Properties().Where(key => !Sections.Contains(key.Name))).ToLine();
        yield return new Line(settings.Substring(0, settings.Length - 1), ",");
        foreach (string section in Sections)
        {
            JToken entries = Root[section]!;
            yield return new Line($"\"{section}\": {(entries is JArray ? '[' : '{')}", "");
            foreach (JToken entry in entries)
            {
                yield return new Line(entry.ToLine(), entry.Next is null ? "" : ",")
                {
                    Subject = section switch
                    {
                        "shares" => $"Volume '{((JProperty)entry).Name}'",
                        "vms" => $"VM '{((JProperty)entry).Name}'",
                        "policies" => $"Policy '{entry.Text("name")}'",
                        _ => $"Cap on {Matches.Describe(entry)}",
                    },
                    IsEnded = section == "caps" && HasExpired(entry),
                };
            }

            yield return new Line(entries is JArray ? "]" : "}", section == Sections.Last() ? "}" : ",");
        }
    }

    private sealed class Line(string text, string ending)
    {
        public string Text { get; } = text;

        public string Ending { get; } = ending;

        public string? Subject { get; set; }

        public bool IsEnded { get; set; }
    }
}
