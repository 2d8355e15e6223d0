using IOFlow.Controller.Stages;
using IOFlow.Policies.Performance;
using IOFlow.Protocol.Admin;
using IOFlow.Protocol.Control;
using IOFlow.Protocol.Metering;

namespace IOFlow.Controller.Metering;

/// <summary>
/// Counts IO as the difference between a flow's counters and its bookmark. Bookmarks are stored together with the usage,
/// so after any restart the count goes on from exactly where the store ends. Times are Unix milliseconds.
/// </summary>
internal sealed class FlowLedger(IEnumerable<StageBookmark> stored)
{
    /// <summary>A stage forgets a flow this long after its last file has closed.</summary>
    private const long FlowLifeMs = 60_000;

    private readonly Dictionary<(string Host, string Name), StageBookmark> _stages = stored.ToDictionary(stage =>
        (stage.Host, stage.Stage)
    );
    private readonly Dictionary<FlowBookmark, (Usage Usage, long From, long To)> _pending = new(
        ReferenceEqualityComparer.Instance
    );
    private readonly List<(string Stage, string Cause, long From, long To)> _gaps = [];

    /// <summary>For the devices that have not reported since their stage registered: when it was last heard of, if ever.</summary>
    private readonly Dictionary<(string Host, string Name, uint Device), (long? Heard, bool Left)> _returning = [];

    public IEnumerable<StageBookmark> Bookmarks => _stages.Values;

    public IEnumerable<FlowBookmark> Flows =>
        _stages
            .Values.Where(stage => !stage.Left)
            .SelectMany(stage => stage.Devices.Values)
            .SelectMany(device => device.Flows.Values);

    public void Register(Registration registration, long now)
    {
        // A guest's IO is counted again at its host.
        if (registration.Role is Role.Guest or Role.Network)
        {
            return;
        }

        StageBookmark? known = _stages.GetValueOrDefault((registration.Host, registration.Stage));
        if (known is { Left: false } && now - known.HeardUnixMs > FlowLifeMs)
        {
            AddGap(
                known,
                "it was out of contact, so the IO of files that were closed meanwhile may be missing",
                known.HeardUnixMs,
                now
            );
        }

        foreach (Device device in registration.Devices)
        {
            _returning.TryAdd(
                (registration.Host, registration.Stage, device.Id),
                (known?.HeardUnixMs, known?.Left == true)
            );
        }

        StageBookmark stage = _stages[(registration.Host, registration.Stage)] = known
            ?? new() { Host = registration.Host, Stage = registration.Stage };
        (stage.HeardUnixMs, stage.Left) = (now, false);
        Reregister(registration);
    }

    /// <summary>A device that has gone has taken its counters with it.</summary>
    public void Reregister(Registration registration)
    {
        Google.Protobuf.Collections.MapField<uint, DeviceBookmark>? devices = _stages
            .GetValueOrDefault((registration.Host, registration.Stage))
            ?.Devices;
        devices
            ?.Keys.Except(registration.Devices.Select(device => device.Id))
            .ToList()
            .ForEach(id => devices.Remove(id));
    }

    public void Take(Registration registration, Report report, long now)
    {
        if (_stages.GetValueOrDefault((registration.Host, registration.Stage)) is not { } stage)
        {
            return;
        }

        bool isBack = _returning.Remove((stage.Host, stage.Stage, report.Device), out (long? Heard, bool Left) away);
        long since = away.Heard ?? stage.HeardUnixMs;
        stage.HeardUnixMs = now;
        DeviceBookmark? device = stage.Devices.GetValueOrDefault(report.Device);
        if (device?.FirstReportNs != report.FirstReportNs)
        {
            if (device is not null && isBack && !away.Left)
            {
                AddGap(stage, "it was restarted, and lost what it had not reported", since, now);
            }

            device = stage.Devices[report.Device] = new DeviceBookmark { FirstReportNs = report.FirstReportNs };
        }

        if (report.Complete)
        {
            device
                .Flows.Keys.Except(report.Flows.Select(flow => flow.Id))
                .ToList()
                .ForEach(id => device.Flows.Remove(id));
        }

        // A request that passes two stages counts at the one that charges it.
        foreach (FlowCounters flow in report.Flows.Where(flow => !flow.GovernedUpstream))
        {
            long ageMs = (long)((report.TimeNs - Math.Min(report.TimeNs, flow.CreatedNs)) / 1_000_000);
            if (!device.Flows.TryGetValue(flow.Id, out FlowBookmark? bookmark))
            {
                device.Flows[flow.Id] = bookmark = new()
                {
                    Queue = flow.Queue,
                    Identity = flow.Vm,
                    Disk = flow.Disk,
                };
            }

            // What a stage did long before this controller first knew of it may have been billed by another.
            Usage usage = Advance(bookmark, flow);
            if (usage.Requests > 0 && isBack && away.Heard is null && ageMs > FlowLifeMs)
            {
                AddGap(stage, "it was running before this controller knew of it", Math.Max(0, now - ageMs), now);
            }
            else if (usage.Requests > 0)
            {
                bookmark.ActiveUnixMs = now;
                Pend(bookmark, usage, Math.Max(since, now - ageMs), now);
            }
        }
    }

    /// <summary>For a stage that was stopped on purpose. A driver leaves the IO's path, where a mount ends it.</summary>
    public void Leave(Registration registration)
    {
        if (
            registration.Inventory is null
            && _stages.GetValueOrDefault((registration.Host, registration.Stage)) is { } stage
        )
        {
            stage.Left = true;
        }
    }

    /// <summary>The stages that have something unreported, as far as is known.</summary>
    public IEnumerable<UsageGap> OpenGaps(long now) =>
        from stage in _stages.Values
        where !stage.Left && now - stage.HeardUnixMs > Stage.SilenceLimit.TotalMilliseconds
        select new UsageGap
        {
            Stage = $"{stage.Host}:{stage.Stage}",
            Cause = "it has not reported since then",
            FromUnixMs = stage.HeardUnixMs,
            ToUnixMs = now,
        };

    /// <summary>Moves what has been counted into its hours.</summary>
    /// <param name="enrolled">The stages that are still waited for.</param>
    public void Settle(Plan plan, IEnumerable<Stage> enrolled, HourlyUsage hours, long now)
    {
        foreach (
            StageBookmark gone in _stages
                .Keys.Except(enrolled.Select(stage => (stage.Registration.Host, stage.Registration.Stage)))
                .Select(key => _stages[key])
                .ToList()
        )
        {
            if (!gone.Left)
            {
                AddGap(gone, "it was unloaded or forgotten", gone.HeardUnixMs, now);
            }

            gone.Left = true;
            if (now - gone.HeardUnixMs > plan.Set.Retention.TotalMilliseconds)
            {
                _stages.Remove((gone.Host, gone.Stage));
            }
        }

        foreach (FlowBookmark flow in Flows.Concat(_pending.Keys))
        {
            if (plan.PoliciesByQueue.GetValueOrDefault(flow.Queue) is { } policy)
            {
                (flow.PolicyId, flow.Policy) = ($"{policy.Id}", policy.Name);
            }
        }

        foreach ((FlowBookmark flow, (Usage usage, long from, long to)) in _pending)
        {
            usage.MergeFrom(Provisioning.Row(plan, flow.PolicyId, flow.Policy, flow.Identity, flow.Disk));
            hours.Add(usage, from, to);
        }

        _gaps.ForEach(gap => hours.AddGap(gap.Stage, gap.Cause, gap.From, gap.To));
        _pending.Clear();
        _gaps.Clear();
    }

    private static Usage Advance(FlowBookmark bookmark, FlowCounters flow)
    {
        ulong requests = flow.Reads + flow.Writes + flow.Creates;
        bookmark.DiskBytes = flow.DiskBytes;
        if (requests <= bookmark.Requests)
        {
            return new Usage();
        }

        static ulong Rise(ulong from, ulong to) => to - Math.Min(from, to);
        Usage usage = new()
        {
            Requests = requests - bookmark.Requests,
            NormalizedIos = Rise(bookmark.NormalizedIos, flow.NormalizedIos),
            Bytes = Rise(bookmark.Bytes, flow.Bytes),
            DeviceNs = Rise(bookmark.DeviceNs, flow.DeviceNs),
        };
        (bookmark.Requests, bookmark.NormalizedIos, bookmark.Bytes, bookmark.DeviceNs) = (
            requests,
            flow.NormalizedIos,
            flow.Bytes,
            flow.DeviceNs
        );
        return usage;
    }

    private void Pend(FlowBookmark flow, Usage usage, long from, long to)
    {
        if (_pending.TryGetValue(flow, out (Usage Usage, long From, long To) before))
        {
            usage.Requests += before.Usage.Requests;
            usage.NormalizedIos += before.Usage.NormalizedIos;
            usage.Bytes += before.Usage.Bytes;
            usage.DeviceNs += before.Usage.DeviceNs;
            from = before.From;
        }

        _pending[flow] = (usage, from, to);
    }

    private void AddGap(StageBookmark stage, string cause, long from, long to) =>
        _gaps.Add(($"{stage.Host}:{stage.Stage}", cause, from, to));
}
