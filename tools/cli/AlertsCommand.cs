using System.CommandLine;
using IOFlow.Protocol.Admin;

namespace IOFlow.Cli;

internal static class AlertsCommand
{
    public static Command Create()
    {
        Option<uint> limit = new("--limit")
        {
            Description = "How many to show; 0 for all that are kept.",
            HelpName = "N",
            DefaultValueFactory = _ => 100,
        };
        Option<bool> active = new("--active") { Description = "Only the conditions that have not cleared." };
        Command command = new("alerts", "List alerts, the newest first.")
        {
            active,
            limit,
            Output.Json,
            ControllerOptions.All,
        };
        command.SetAction(
            async (arguments, _) =>
            {
                ListAlertsReply reply = await ControllerOptions
                    .Connect(arguments)
                    .ListAlertsAsync(
                        new ListAlertsRequest
                        {
                            Limit = arguments.GetValue(limit),
                            Active = arguments.GetValue(active),
                        },
                        ControllerOptions.Patience()
                    );
                if (arguments.GetValue(Output.Json))
                {
                    Output.WriteJson(reply);
                }
                else if (reply.Alerts.Count == 0)
                {
                    Output.Message("No alerts.");
                }
                else
                {
                    Output.Write(
                        Output.Table(
                            ["TIME", ">EVENT", "KIND", "STATE", "SUBJECT", "MESSAGE"],
                            reply.Alerts.Select(Row)
                        )
                    );
                }
            }
        );
        return command;
    }

    private static string[] Row(Alert alert) =>
        [
            alert.Time,
            $"{alert.EventId}",
            alert.Kind,
            alert.State,
            alert.State.Length > 0
                ? alert.Subject
                : $"{Output.Opener(alert.Vm, alert.User, alert.Host)} on {alert.Share}",
            alert.Message,
        ];
}
