using System.Collections;

namespace IOFlow.PowerShell;

[Cmdlet(VerbsCommon.Remove, "IOFlowCap", SupportsShouldProcess = true)]
public sealed class RemoveCapCommand : MatchCmdlet
{
    /// <summary>The controller keeps a temporary cap that a policy set leaves out, but not one that is listed as over.</summary>
    private const string LongAgo = "2000-01-01T00:00:00Z";

    private protected override void Run()
    {
        if (HasInput && Input.Count == 0)
        {
            return;
        }

        Edit(document =>
        {
            JToken[] caps = Input.Any(Piped.Is<Cap>)
                ? [.. Input.Select(FromPipe).SelectMany(cap => Running(document, cap, Matches.SameCap))]
                : Running(document, new() { ["match"] = RequireMatch(document) }, Matches.Same);
            foreach (JToken cap in caps.Distinct())
            {
                if (cap["expires"] is null)
                {
                    cap.Remove();
                }
                else
                {
                    cap["expires"] = LongAgo;
                }
            }
        });
    }

    private static JObject FromPipe(PSObject item)
    {
        IDictionary[] match = item.Is<Cap>()
            ? LanguagePrimitives.ConvertTo<IDictionary[]>(item.Properties["Match"].Value)
            : throw Failure.BadInput("Pipe in caps or VMs, but not both.");
        JObject cap = new() { ["match"] = new JArray(match.Select(Matches.FromTable)) };
        cap.Put("expires", item.Text("Expires"));
        return cap;
    }

    private static JToken[] Running(Document document, JObject wanted, Func<JToken, JToken, bool> same) =>
        document.Caps.Where(cap => same(cap, wanted)).ToArray() is { Length: > 0 } found
            ? found
            : throw Failure.NotFound($"There is no cap on just {Matches.Describe(wanted)}; see Get-IOFlowCap.");
}
