using IOFlow.Policies.Language;

namespace IOFlow.Simulator.Language;

/// <summary>From each kind of device's own keys to the one model that serves them all.</summary>
internal static class DeviceReader
{
    private const int MostUnits = 1024;
    private const int DefaultStripe = 64 * 1024;

    private static readonly string[] Keys =
    [
        "kind",
        "server",
        "read",
        "write",
        "channels",
        "queue",
        "stripe",
        "spindles",
        "seek",
        "transfer",
        "cache",
    ];

    public static DeviceSpec Read(Node node, ProblemList problems)
    {
        Fields fields = new(node, problems, "a device", Keys);
        return ReadMedium(fields, problems) with
        {
            CacheHits = fields.Get("cache", text => Values.ParsePercent(text, 0, 100)),
        };
    }

    private static DeviceSpec ReadMedium(Fields fields, ProblemList problems)
    {
        fields.Require("kind", "this device has no 'kind': ram, ssd or disks");
        string server = fields.Get("server", text => text.ToLowerInvariant()) ?? "server";
        int stripe = fields.Get<int?>("stripe", text => (int)Values.ParseBytes(text, 4096, 1 << 30)) ?? DefaultStripe;
        Rates read = ReadRates(fields, "read", problems);
        Rates write = fields.Given("write") is null ? read : ReadRates(fields, "write", problems);
        switch (fields.Choice("kind", "ram", "ssd", "disks"))
        {
            case 0:
                fields.Refuse("does not apply to RAM", "channels", "queue", "stripe", "spindles", "seek", "transfer");
                fields.Need("read", problems, "this device has no 'read', like [5 GB/s, 460000 IOPS]");
                break;
            case 1:
                fields.Refuse("does not apply to an SSD", "spindles", "seek", "transfer");
                fields.Need("read", problems, "this device has no 'read', like [500 MB/s, 80000 IOPS]");
                bool striped = fields.Choice("queue", "shared", "per-channel") == 1;
                fields.Refuse("needs 'queue: per-channel'", striped ? [] : ["stripe"]);
                return new DeviceSpec(
                    server,
                    fields.Whole("channels", MostUnits) ?? 8,
                    read,
                    write,
                    striped ? stripe : null,
                    TimeSpan.Zero
                );
            case 2:
                fields.Refuse(
                    "does not apply to disks, which have 'seek' and 'transfer'",
                    "read",
                    "write",
                    "channels",
                    "queue"
                );
                fields.Require("seek", "these disks have no 'seek', like 8 ms");
                fields.Require("transfer", "these disks have no 'transfer', like 150 MB/s");
                int spindles = fields.Whole("spindles", MostUnits) ?? 1;
                Rates transfer = new(0, spindles * fields.Get("transfer", Values.ParseBandwidth));
                return new DeviceSpec(
                    server,
                    spindles,
                    transfer,
                    transfer,
                    stripe,
                    fields.Time("seek", 1e-6, 1) ?? default
                );
        }

        return new DeviceSpec(server, 1, read, write, null, TimeSpan.Zero);
    }

    private static Rates ReadRates(Fields fields, string key, ProblemList problems)
    {
        List<Rate> rates = fields.Each<Rate>(key, problems, text => [Values.ParseRate(text)]);
        if (
            rates.DistinctBy(rate => rate.Currency).Count() < rates.Count
            || fields.Given(key) is Sequence { Items: [] } or Text { IsEmpty: true }
        )
        {
            problems.Error(
                fields.Given(key)!.Position,
                $"'{key}' takes a value in IOPS, one in bytes a second, or one of each"
            );
        }

        return rates.Aggregate(default(Rates), (all, rate) => all.With(rate));
    }
}
