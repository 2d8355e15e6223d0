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
        Command command = new("alerts", "List detections and failed scans, the newest first.")
        {
            limit,
            Output.Json,
            ControllerOptions.Url,
            ControllerOptions.Fingerprints,
            ControllerOptions.State,
        };
        command.SetAction(
            async (arguments, _) =>
            {
                ListAlertsReply reply = await ControllerOptions
                    .Connect(arguments)
                    .ListAlertsAsync(
                        new ListAlertsRequest { Limit = arguments.GetValue(limit) },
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
                            ["TIME", "KIND", "VM", "SHARE", "FILE", "ON", "SCANNER", "SIGNATURE OR ERROR"],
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
            alert.Kind,
            Output.Opener(alert.Vm, alert.User, alert.Host),
            alert.Share,
            alert.File,
            alert.Occasion,
            alert.Scanner,
            alert.Signature + alert.Error,
        ];
}
