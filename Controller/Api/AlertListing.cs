using IOFlow.Controller.Flows;
using IOFlow.Controller.Stages;
using IOFlow.Controller.Store;
using IOFlow.Policies.Performance;
using IOFlow.Protocol;
using IOFlow.Protocol.Admin;
using IOFlow.Protocol.Control;

namespace IOFlow.Controller.Api;

/// <summary>A slave's alerts, with the names that administrators know.</summary>
internal static class AlertListing
{
    public static List<Alert> Of(Alerts alerts, Stage stage, Plan plan) =>
        [
            .. from alert in alerts.Scans
            let site = stage.Flows.Keys.FirstOrDefault(site => site.Device == alert.Device)
            let time = DateTimeOffset.FromUnixTimeMilliseconds(
                Math.Clamp(alert.TimeUnixMs, 0, DateTimeOffset.MaxValue.ToUnixTimeMilliseconds())
            )
            select new Alert
            {
                Time = Audit.TextOf(time),
                Kind = alert.Signature.Length > 0 ? "Detection" : "ScanFailed",
                EventId = (uint)(alert.Signature.Length > 0 ? ScanEvents.Detection : ScanEvents.Failure),
                Message =
                    alert.Signature.Length > 0
                        ? $"'{alert.Scanner}' found {alert.Signature} in {alert.File}, on {alert.Occasion}"
                        : $"'{alert.Scanner}' cannot scan {alert.File}: {alert.Error}",
                Vm = FlowListing.VmOf(alert.Vm, plan),
                User = FlowListing.UserOf(alert.Vm, plan),
                Host = alert.Host == HostDirectory.OwnHost ? stage.Registration.Host : alert.Host,
                Share = site is null ? "" : plan.Sites.GetValueOrDefault(site)?.Share.Name ?? site.Share,
                File = alert.File,
                Signature = alert.Signature,
                Error = alert.Error,
                Scanner = alert.Scanner,
                Occasion = alert.Occasion,
                Stage = $"{stage.Registration.Host}:{stage.Registration.Stage}",
            },
        ];
}
