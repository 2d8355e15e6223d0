using System.CommandLine;
using System.Runtime.InteropServices;
using System.Text.Json;
using IOFlow.Slave.Setup;

namespace IOFlow.Cli;

/// <summary>preflight: whether this machine can run its stages. It changes nothing.</summary>
internal static class PreflightCommand
{
    public static Command Create()
    {
        Option<MachineRoles?> roles = new("--roles")
        {
            Description =
                "Those to check for, with commas: host, file-server, controller or tools. Default: this machine's, or else host,file-server.",
            HelpName = "ROLES",
            CustomParser = result =>
                ControllerOptions.Checked<MachineRoles?>(result, () => RoleNames.Parse(result.Tokens[0].Value)),
        };
        Command command = new("preflight", "Check that this machine is fit for IOFlow.") { roles, Output.Json };
        command.SetAction(arguments =>
        {
            IReadOnlyList<Finding> findings = OperatingSystem.IsWindows()
                ? MachineSetup.OfThisMachine(Output.Message).Check(arguments.GetValue(roles))
                : [.. OnLinux(arguments.GetValue(roles) ?? MachineRoles.Stages)];
            bool ready = findings.All(finding => finding.Result != Verdict.Fail);
            if (arguments.GetValue(Output.Json))
            {
                WriteJson(findings, ready);
            }
            else
            {
                Output.Write(
                    Output.Table(
                        ["CHECK", "RESULT", "DETAIL"],
                        findings.Select(finding => (string[])[finding.Check, $"{finding.Result}", finding.Detail])
                    )
                );
            }

            return ready ? ExitCode.Done : ExitCode.Failed;
        });
        return command;
    }

    private static IEnumerable<Finding> OnLinux(MachineRoles roles)
    {
        yield return new(
            "os",
            OperatingSystem.IsLinux() ? Verdict.Pass : Verdict.Fail,
            RuntimeInformation.OSDescription
        );
        if ((roles & MachineRoles.Stages) != 0)
        {
            yield return File.Exists("/dev/fuse")
                ? new("fuse", Verdict.Pass, "/dev/fuse is there")
                : new(
                    "fuse",
                    Verdict.Fail,
                    "there is no /dev/fuse: run 'modprobe fuse', or give the container that device"
                );
            yield return Environment.IsPrivilegedProcess
                ? new("root", Verdict.Pass, "this account can mount a stage")
                : new("root", Verdict.Fail, "mounting a stage needs root");
        }
    }

    private static void WriteJson(IReadOnlyList<Finding> findings, bool ready)
    {
        using (Utf8JsonWriter json = new(Console.OpenStandardOutput(), new() { Indented = true }))
        {
            json.WriteStartObject();
            json.WriteString("host", Environment.MachineName);
            json.WriteBoolean("ready", ready);
            json.WriteStartArray("checks");
            foreach (Finding finding in findings)
            {
                json.WriteStartObject();
                json.WriteString("check", finding.Check);
                json.WriteString("result", $"{finding.Result}");
                json.WriteString("detail", finding.Detail);
                json.WriteEndObject();
            }

            json.WriteEndArray();
            json.WriteEndObject();
        }

        Output.Result("");
    }
}
