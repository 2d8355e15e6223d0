using IOFlow.Lab;
using IOFlow.Protocol.Admin;

namespace IOFlow.Tests.EndToEnd;

/// <summary>Real IO and a real clamd. vm1 is untrusted.</summary>
public abstract class ScanTest : LabTest
{
    protected const string Denied = "Permission denied";
    protected const string Unscanned = "Input/output error";

    protected static string Routed(string more = "", string route = "scanner") =>
        Deployment.Policy($"policies: [{{name: untrusted, match: {{vms: vm1}}, route: {route}{more}}}]");

    /// <summary>Writes into a file that it opens for writing only. Returns dd's complaint, if any.</summary>
    protected async Task<string> WriteAsync(int vm, string path, string text, long offset = 0)
    {
        string source = Lab.Write($"{Guid.NewGuid():N}", text);
        Child writer = StartAs(
            vm,
            "dd",
            $"if={source}",
            $"of={path}",
            "bs=1M",
            $"seek={offset}",
            "oflag=seek_bytes",
            "conv=notrunc",
            "status=none"
        );
        return await writer.Exited == 0 ? "" : writer.Errors;
    }

    protected async Task<string> ReadAsync(int vm, string path)
    {
        Child reader = StartAs(vm, "head", "-c", "100", path);
        return await reader.Exited == 0 ? reader.Output.TrimEnd() : reader.Errors;
    }

    protected async Task<double> ScansAsync(string host) =>
        (await Lab.FlowsAsync())
            .SelectMany(flow => flow.Stages)
            .Where(stage => stage.Host == host)
            .Sum(stage => stage.Scans);

    protected async Task<ApplyReply> TryApplyAsync(string policy) =>
        await Lab.Admin.ApplyAsync(new ApplyRequest { Document = policy, TimeoutMs = 20_000 });
}
