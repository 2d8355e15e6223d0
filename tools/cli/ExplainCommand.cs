using System.CommandLine;
using IOFlow.Policies.Language;
using IOFlow.Protocol.Admin;

namespace IOFlow.Cli;

internal static class ExplainCommand
{
    public static Command Create()
    {
        Argument<string> vm = new("VM") { Description = "The VM's name, as 'ioflow flows' shows it." };
        Command command = new("explain", "Show a VM's policies, what holds it back now, and where its time goes.")
        {
            vm,
            Output.Json,
            ControllerOptions.All,
        };
        command.SetAction(
            async (arguments, _) =>
            {
                ExplainReply reply = await ControllerOptions
                    .Connect(arguments)
                    .ExplainAsync(new ExplainRequest { Vm = arguments.GetValue(vm) }, ControllerOptions.Patience());
                if (arguments.GetValue(Output.Json))
                {
                    Output.WriteJson(reply);
                }
                else
                {
                    Lines(reply).ToList().ForEach(Output.Result);
                }
            }
        );
        return command;
    }

    private static IEnumerable<string> Lines(ExplainReply reply) =>
        [
            reply.Policies.Count == 0 ? $"No stage is enrolled, so no policy governs {reply.Vm}." : reply.Vm,
            .. reply.Policies.SelectMany(Lines),
            .. reply.Caps.Select(cap => $"  On top: {cap}"),
            .. reply.Route.Select(hop =>
                $"  Routed through {hop.Scanner}, at {string.Join(" or ", hop.Stages.DefaultIfEmpty("no stage"))}; what cannot be scanned is {(hop.DeniesUnscanned ? "denied" : "allowed")}"
            ),
            .. reply.Flows.Count == 0 ? ["", "No IO in the last minute."] : reply.Flows.SelectMany(Lines),
        ];

    private static IEnumerable<string> Lines(PolicyInForce policy)
    {
        static string OrNone(Rates rates) => rates.IsZero ? "none" : $"{rates}";
        Rates ceiling = new(
            policy.CeilingIops,
            policy.CeilingBytesPerSecond,
            policy.CeilingDeviceTime * Rates.WholeDevice
        );
        string path = string.Join(" > ", policy.Ancestors.Reverse().Append(policy.Name));
        yield return policy.Name.Length == 0
            ? "  No policy: best effort"
            : $"  Policy {path}{(policy.IsNetwork ? ", for packets" : "")}, one budget {(policy.Per == "policy" ? "for all that it matches" : $"per {policy.Per}")}";
        yield return $"    floor {OrNone(new Rates(policy.FloorIops, policy.FloorBytesPerSecond, policy.FloorDeviceTime * Rates.WholeDevice))}; "
            + $"ceiling {OrNone(ceiling)}"
            + (policy.Ceilings.Any(name => name != $"max {ceiling}") ? $" ({string.Join("; ", policy.Ceilings)})" : "")
            + $"; weight {policy.Weight}; priority {policy.Priority}"
            + (policy.LatencyMs > 0 ? $"; latency target {policy.LatencyMs} ms" : "");
    }

    private static IEnumerable<string> Lines(Flow flow) =>
        [
            "",
            (flow.IsNetwork ? "Packets" : $"{(flow.Disk.Length > 0 ? flow.Disk : "Other files")} on {flow.Share}")
                + (flow.Policy.Length > 0 ? $", under {flow.Policy}" : "")
                + $": {flow.NormalizedIops:0} {(flow.IsNetwork ? "a second" : "IOPS")}, {flow.BytesPerSecond / (1 << 20):0.0} MB/s, {flow.Status}",
            .. flow.Cause.Length > 0 ? [$"  Because {flow.Cause}"] : Array.Empty<string>(),
            .. flow.HasGear
                ? [$"  In gear {flow.Gear}, at {1 << (int)flow.Gear} times the base rate"]
                : Array.Empty<string>(),
            .. flow.HasBurstSeconds
                ? [$"  Has credits for {flow.BurstSeconds:0.#} s at the burst's rate"]
                : Array.Empty<string>(),
            flow.Limit switch
            {
                "" => "  No limit binds",
                "window" => $"  Waits for its turn at the device, at {flow.LimitStage}",
                "squeeze" => $"  Squeezed for the sake of latency targets, at {flow.LimitStage}",
                _ => $"  Held to {flow.Limit}, at {flow.LimitStage}",
            },
            .. flow.Stages.Select(stage =>
                $"  {stage.HeldMs, 8:0.0} ms held at {stage.Host}'s {stage.Role} stage (p99 {stage.HeldP99Ms:0.0} ms)"
            ),
            .. flow
                .Stages.Where(stage => stage.Scans + stage.FailedScans > 0)
                .Select(stage =>
                    $"  {"", 11} with the wait for scans at {stage.Host}: {stage.Scans} done, {stage.Detections} detections, {stage.FailedScans} failed"
                ),
            .. flow.Stages.DistinctBy(stage => stage.Role).Count() > 1
                ? [$"  {flow.TransitMs, 8:0.0} ms between the stages"]
                : Array.Empty<string>(),
            $"  {flow.DeviceMs, 8:0.0} ms in the {(flow.IsNetwork ? "adapter or switch" : "device")}",
            .. flow.Latency is { } latency ? Lines(latency) : [],
        ];

    private static IEnumerable<string> Lines(FlowLatency latency)
    {
        yield return $"  {latency.Attainment * 100:0.##}% of its requests meet the target of {latency.TargetMs} ms"
            + (latency.Blame.Length > 0 ? $"; to blame for the others: {latency.Blame}" : "");
        if (latency.Probed)
        {
            static string Path(double ms, bool marked) => $"{ms:0.0} ms{(marked ? " (marked)" : "")}";
            yield return $"  Probes find up to {Path(latency.RequestPathMs, latency.RequestsMarked)} on the request path, "
                + $"{Path(latency.ReturnPathMs, latency.ResponsesMarked)} on the return path, and {latency.StorageQueueMs:0.0} ms in the server's queue";
        }
    }
}
