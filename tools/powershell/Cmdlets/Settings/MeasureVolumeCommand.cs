namespace IOFlow.PowerShell;

[Cmdlet(VerbsDiagnostic.Measure, "IOFlowVolume", SupportsShouldProcess = true)]
[OutputType(typeof(Calibration))]
public sealed class MeasureVolumeCommand : ControllerCmdlet
{
    [Parameter(Position = 0, Mandatory = true, HelpMessage = "A share or volume, or its name.")]
    [ArgumentCompleter(typeof(VolumeCompleter))]
    public string Name { get; set; } = "";

    [Parameter(HelpMessage = "A folder on its device. The default is its own, at this machine's stage.")]
    public string? Folder { get; set; }

    [Parameter(
        HelpMessage = "The scratch file's size, which should be more than the device's cache. The default is 4GB."
    )]
    [ValidateRange(16L << 20, 1L << 40)]
    public long? Size { get; set; }

    [Parameter(HelpMessage = "For how long each of the 24 loads runs. The default is 4 seconds.")]
    [Duration]
    public TimeSpan? LoadDuration { get; set; }

    [Parameter(HelpMessage = "Takes a result that is unsteady, or far from the last one.")]
    public SwitchParameter Force { get; set; }

    private protected override void Run()
    {
        IEnumerable<string> known = Get("status").Items("shares").Select(share => share.Text("name"));
        string name = Targets.Among("volume", known, name => name, null, [Name])[0];
        string program = (InvokeCommand.GetCommand("ioflow", CommandTypes.Application) as ApplicationInfo)?.Path
            ?? throw Failure.NotFound("Calibration runs the ioflow command, which is not on the PATH.");
        string?[] arguments =
        [
            "calibrate",
            "--json",
            Folder is null ? null : $"--folder={FullPath(Folder)}",
            Size is null ? null : $"--megabytes={Size >> 20}",
            LoadDuration is null ? null : $"--seconds={Quantities.Write(LoadDuration?.TotalSeconds, "")}",
            Force ? "--force" : null,
            "--",
            name,
        ];
        if (ShouldProcess(name, "Load the device fully, and store its capacity"))
        {
            void Show(string line)
            {
                const string Warning = "warning: ";
                if (line.StartsWith(Warning, StringComparison.Ordinal))
                {
                    WriteWarning(line.Substring(Warning.Length));
                }
                else if (line.Length > 0)
                {
                    WriteProgress(new ProgressRecord(0, $"Calibrating {name}", line));
                }
            }

            string reply = CommandLine.Run(program, arguments.OfType<string>(), Client.Access, Show);
            WriteObject(new Calibration(name, Json.Parse(reply)));
        }
    }
}
