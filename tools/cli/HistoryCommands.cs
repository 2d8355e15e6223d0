using System.CommandLine;
using IOFlow.Protocol.Admin;

namespace IOFlow.Cli;

internal static class HistoryCommands
{
    public static Command History()
    {
        Option<uint> limit = new("--limit")
        {
            Description = "The most to list; 0 for all.",
            HelpName = "N",
            DefaultValueFactory = _ => 20,
        };
        Command command = new("history", "List who changed what and when, the newest first.")
        {
            limit,
            Output.Json,
            ControllerOptions.All,
        };
        command.SetAction(
            async (arguments, _) =>
            {
                ListHistoryReply history = await ReadAsync(
                    ControllerOptions.Connect(arguments),
                    arguments.GetValue(limit)
                );
                if (arguments.GetValue(Output.Json))
                {
                    Output.WriteJson(history);
                    return;
                }

                foreach (HistoryEntry entry in history.Entries)
                {
                    Output.Result(
                        $"{entry.Time}  {entry.Action} by {entry.Who}{(entry.Generation > 0 ? $", generation {entry.Generation}" : "")}"
                    );
                    entry.Changes.ToList().ForEach(line => Output.Result($"    {line}"));
                }

                if (history.Entries.Count == 0)
                {
                    Output.Message("Nothing has been changed yet.");
                }
            }
        );
        return command;
    }

    private static async Task<ListHistoryReply> ReadAsync(Administration.AdministrationClient controller, uint limit)
    {
        const uint Page = 50;
        ListHistoryReply all = new();
        for (uint left = limit == 0 ? uint.MaxValue : limit; left > 0; left -= Math.Min(left, Page))
        {
            ListHistoryRequest request = new()
            {
                Limit = Math.Min(left, Page),
                Before = all.Entries.LastOrDefault()?.Id ?? 0,
            };
            ListHistoryReply page = await controller.ListHistoryAsync(request, ControllerOptions.Patience());
            all.MergeFrom(page);
            left = page.Entries.Count < request.Limit ? 0 : left;
        }

        return all;
    }
}
