using IOFlow.Protocol.Admin;

namespace IOFlow.Controller.Metering;

/// <summary>Adds up usage by policy, VM and disk, and joins gaps that touch. Later names replace earlier ones.</summary>
internal sealed class UsageSum
{
    private readonly Dictionary<(string Policy, string Identity, string Disk), Usage> _rows = [];
    private readonly List<UsageGap> _gaps = [];

    public UsageSum Add(ListUsageReply more)
    {
        more.Usage.ToList().ForEach(Add);
        more.Gaps.ToList().ForEach(Add);
        return this;
    }

    public void Add(Usage more)
    {
        (string, string, string) key = (more.PolicyId, more.Identity, more.Disk.ToUpperInvariant());
        Usage row = _rows.GetValueOrDefault(key)
            ?? (_rows[key] = new Usage { PolicyId = more.PolicyId, Identity = more.Identity });
        (row.Policy, row.Vm, row.User, row.Disk) = (more.Policy, more.Vm, more.User, more.Disk);
        row.Requests += more.Requests;
        row.NormalizedIos += more.NormalizedIos;
        row.Bytes += more.Bytes;
        row.DeviceNs += more.DeviceNs;
        row.MegabyteMs += more.MegabyteMs;
        foreach (GearTime time in more.Gears.Where(time => time.Ms > 0))
        {
            if (row.Gears.FirstOrDefault(known => KindOf(known) == KindOf(time)) is { } same)
            {
                same.Ms += time.Ms;
            }
            else
            {
                row.Gears.Add(time.Clone());
            }
        }
    }

    public void Add(UsageGap gap)
    {
        if (
            _gaps.FindLast(known => (known.Stage, known.Cause) == (gap.Stage, gap.Cause)) is { } last
            && gap.FromUnixMs <= last.ToUnixMs
            && last.FromUnixMs <= gap.ToUnixMs
        )
        {
            (last.FromUnixMs, last.ToUnixMs) = (
                Math.Min(last.FromUnixMs, gap.FromUnixMs),
                Math.Max(last.ToUnixMs, gap.ToUnixMs)
            );
        }
        else
        {
            _gaps.Add(gap.Clone());
        }
    }

    public ListUsageReply ToReply() => new() { Usage = { _rows.Values }, Gaps = { _gaps } };

    private static (uint, double, double, double) KindOf(GearTime time) =>
        (time.Gear, time.Iops, time.BytesPerSecond, time.DeviceTime);
}
