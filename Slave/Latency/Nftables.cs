using System.ComponentModel;
using System.Diagnostics;
using System.Net;
using System.Net.Sockets;
using IOFlow.Policies.Latency;
using IOFlow.Protocol.Control;
using Microsoft.Extensions.Logging;
using Lane = IOFlow.Protocol.Control.Lane;

namespace IOFlow.Slave.Latency;

/// <summary>
/// Marks SMB packets on Linux. The table belongs to an nft process that reads this slave's pipe, so the kernel removes
/// it however the slave ends. With no lane there is no process, and no table.
/// </summary>
internal sealed class Nftables(ILogger log) : IDisposable
{
    private static readonly string Table = $"inet ioflow_{Environment.ProcessId}";

    private readonly Dictionary<string, string[]> _byStage = [];
    private string[] _rules = [];
    private Process? _nft;
    private string? _lastComplaint;

    public void Set(string stage, Role role, IEnumerable<Lane> lanes)
    {
        lock (_byStage)
        {
            _byStage[stage] = [.. lanes.Select(lane => RuleFor(lane, role)).OfType<string>()];
            string[] rules = [.. _byStage.Values.SelectMany(each => each).Distinct().Order(StringComparer.Ordinal)];
            if (!rules.SequenceEqual(_rules))
            {
                Write(_rules = rules);
            }
        }
    }

    public void Dispose()
    {
        try
        {
            _nft?.Kill();
            _nft?.WaitForExit();
        }
        finally
        {
            _nft?.Dispose();
            _nft = null;
        }
    }

    // A VLAN's egress map turns the packet's priority into its 802.1p priority.
    private static string? RuleFor(Lane lane, Role role)
    {
        if (!IPAddress.TryParse(lane.Address, out IPAddress? address) || lane.Mark is not { } mark)
        {
            return null;
        }

        string family = address.AddressFamily == AddressFamily.InterNetwork ? "ip" : "ip6";
        return $"{family} daddr {new IPAddress(address.GetAddressBytes())} tcp {(role == Role.Server ? "sport" : "dport")} {PathPlan.SmbPort}"
            + (mark.HasDscp ? $" {family} dscp set {mark.Dscp}" : "")
            + (mark.HasPcp ? $" meta priority set 0:{mark.Pcp}" : "");
    }

    private void Write(string[] rules)
    {
        if (rules.Length == 0 || _nft is { HasExited: true })
        {
            Dispose();
        }

        try
        {
            // One line is one transaction.
            if (rules.Length > 0)
            {
                (_nft ??= Start()).StandardInput.WriteLine(
                    string.Join(
                        "; ",
                        rules.Select(rule => $"add rule {Table} lanes {rule}").Prepend($"flush chain {Table} lanes")
                    )
                );
            }
        }
        catch (Exception error) when (error is Win32Exception or IOException)
        {
            Complain(error.Message);
        }
    }

    private Process Start()
    {
        Process nft = Process.Start(
            new ProcessStartInfo("nft", "--interactive")
            {
                RedirectStandardInput = true,
                RedirectStandardOutput = true,
                RedirectStandardError = true,
            }
        )!;
        nft.ErrorDataReceived += (_, line) =>
            Complain(line.Data?.Contains("Error", StringComparison.Ordinal) == true ? line.Data : null);
        nft.BeginErrorReadLine();
        nft.BeginOutputReadLine();
        nft.StandardInput.WriteLine($"add table {Table} {{ flags owner; }}");
        nft.StandardInput.WriteLine($"add chain {Table} lanes {{ type filter hook output priority mangle; }}");
        return nft;
    }

    private void Complain(string? error)
    {
        if (error is not null && Interlocked.Exchange(ref _lastComplaint, error) != error)
        {
            log.LogWarning(SlaveEvents.CannotMark, "Cannot mark packets with nftables: {Error}", error);
        }
    }
}
