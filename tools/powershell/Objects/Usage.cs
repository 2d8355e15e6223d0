namespace IOFlow.PowerShell;

/// <summary>Of one policy, VM and disk. Every property is one value, so that Export-Csv loses nothing.</summary>
public sealed class Usage
{
    private const double MillisecondsPerHour = 3_600_000;

    private readonly JToken _usage;

    internal Usage(JToken usage, DateTime from, DateTime to) => (_usage, From, To) = (usage, from, to);

    public DateTime From { get; }

    public DateTime To { get; }

    public string PolicyName => _usage.Text("policy");

    public Guid? PolicyId => Guid.TryParse(_usage.Text("policyId"), out Guid id) ? id : null;

    public string InitiatorName => _usage.Text("vm");

    public string User => _usage.Text("user");

    public string FilePath => _usage.Text("disk");

    public long Requests => _usage.Whole("requests");

    public long NormalizedIOs => _usage.Whole("normalizedIos");

    public long Bytes => _usage.Whole("bytes");

    public double DeviceSeconds => _usage.Number("deviceNs") / 1e9;

    public double GigabyteHours => _usage.Number("megabyteMs") / 1024 / MillisecondsPerHour;

    public double ProvisionedIopsHours => Provisioned("iops");

    public double ProvisionedMegabytePerSecondHours => Provisioned("bytesPerSecond") / (1 << 20);

    public double ProvisionedPercentHours => 100 * Provisioned("deviceTime");

    private double Provisioned(string rate) =>
        _usage.Items("gears").Sum(gear => gear.Number(rate) * gear.Number("ms")) / MillisecondsPerHour;
}
