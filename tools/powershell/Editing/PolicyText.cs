using System.Text.RegularExpressions;

namespace IOFlow.PowerShell;

/// <summary>A policy set to send, and how to tell the user of the controller's problems with it.</summary>
/// <param name="generation">The one that it is an edit of; null for a file of the user's.</param>
internal sealed class PolicyText(string text, long? generation)
{
    public Func<JToken, string?> Place { get; set; } = _ => null;

    /// <summary>False for a warning about something that the user has not touched.</summary>
    public Func<JToken, bool> IsNews { get; set; } = _ => true;

    public JObject ToRequest()
    {
        JObject request = new() { ["document"] = text, ["isEdit"] = generation is not null };
        request.Put("ifGeneration", generation);
        return request;
    }

    public string Describe(JToken problem)
    {
        // The lines of an edit are in no file that the user could open.
        string message = problem.Text("message");
        message = generation is null ? message : Regex.Replace(message, @"(?<=') \(line \d+\)| on line \d+$", "");
        return Place(problem) is { } place ? $"{place}: {message}" : message;
    }
}
