using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;
using IOFlow.Protocol.Control;

namespace IOFlow.Controller.Stages;

/// <summary>The slices that one stage is known to have, by device.</summary>
internal sealed class Holdings
{
    private readonly Dictionary<uint, Dictionary<ulong, Slice>> _devices = [];

    public Holdings(IEnumerable<DeviceChanges> devices) => Set(devices, (_, slice) => slice);

    public IReadOnlyDictionary<ulong, Slice> At(uint device) => _devices.GetValueOrDefault(device) ?? [];

    /// <summary>For a batch that the stage has acknowledged.</summary>
    public void Take(Batch batch, Plan? plan, IEnumerable<Site> sites)
    {
        Set(batch.Devices, (_, slice) => slice);
        foreach (
            Site site in sites.IntersectBy(
                batch.Devices.Where(device => device.Settings is not null).Select(device => device.Device),
                site => site.Device
            )
        )
        {
            Dictionary<ulong, Slice> held = _devices[site.Device];
            held.Keys.Where(id => plan?.Sites.GetValueOrDefault(site)?.Buckets.ContainsKey(id) != true)
                .ToList()
                .ForEach(id => held.Remove(id));
        }
    }

    /// <summary>The most that it can have, whichever of these batches it has taken.</summary>
    public Holdings AtMost(IEnumerable<Batch> unanswered)
    {
        static Rates Larger(Rates a, Rates b) => Rates.From(currency => Math.Max(a[currency], b[currency]));
        Holdings most = new([]);
        _devices.ToList().ForEach(device => most._devices[device.Key] = new(device.Value));
        most.Set(unanswered.SelectMany(batch => batch.Devices), (had, slice) =>
            new(Larger(had.Rates, slice.Rates), Larger(had.Resting, slice.Resting))
        );
        return most;
    }

    private void Set(IEnumerable<DeviceChanges> devices, Func<Slice, Slice, Slice> merge)
    {
        foreach (DeviceChanges device in devices)
        {
            Dictionary<ulong, Slice> held = _devices.GetValueOrDefault(device.Device) ?? (_devices[device.Device] = []);
            foreach (Bucket bucket in device.Buckets)
            {
                held[bucket.Id] = merge(held.GetValueOrDefault(bucket.Id), Messages.Of(bucket));
            }
        }
    }
}
