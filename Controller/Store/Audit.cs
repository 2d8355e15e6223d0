using System.Globalization;
using IOFlow.Protocol.Admin;

namespace IOFlow.Controller.Store;

/// <summary>Makes the entries of the history.</summary>
internal static class Audit
{
    private const int MostLines = 1000;
    private const int LongestLine = 4000;

    public static HistoryEntry Entry(DateTimeOffset now, string who, string action, params string[] changes) =>
        new()
        {
            Time = TextOf(now),
            Who = who,
            Action = action,
            Changes =
            {
                changes.Take(MostLines).Select(line => line.Length > LongestLine ? $"{line[..LongestLine]}..." : line),
                changes.Length > MostLines ? [$"and {changes.Length - MostLines} more"] : Array.Empty<string>(),
            },
        };

    public static string TextOf(DateTimeOffset time) =>
        time.UtcDateTime.ToString("yyyy-MM-dd'T'HH:mm:ss'Z'", CultureInfo.InvariantCulture);
}
