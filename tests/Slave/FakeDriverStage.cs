using System.Text;
using IOFlow.Protocol.Control;
using IOFlow.Protocol.Wire;
using IOFlow.Slave;

namespace IOFlow.Tests.Slave;

/// <summary>
/// A stage of the driver as the slave sees it. It reads and writes the bytes of docs/stage-api.md, and keeps rules, but
/// schedules nothing. It outlives its connections, as the driver does a slave.
/// </summary>
internal sealed class FakeDriverStage(Role role) : IStageConnection
{
    private readonly Dictionary<uint, (string Share, Dictionary<ulong, (string Vm, string Host)> Rules)> _devices = [];
    private readonly List<(uint Device, string Identity, string Host)> _flows = [];
    private TaskCompletionSource _closed = new(TaskCreationOptions.RunContinuationsAsynchronously);
    private Action<StageReply>? _onEvent;
    private (ulong Epoch, ulong Sequence) _version;
    private ulong _clock;

    public Task Closed => _closed.Task;

    /// <summary>The last directory, a line for each record.</summary>
    public string[] Directory { get; private set; } = [];

    public IStageConnection Connect(Action<StageReply> onEvent)
    {
        (_onEvent, _closed) = (onEvent, new(TaskCreationOptions.RunContinuationsAsynchronously));
        return this;
    }

    public (string Vm, string Host)[] RulesAt(uint device)
    {
        lock (_devices)
        {
            return [.. _devices.GetValueOrDefault(device).Rules?.Values.ToArray() ?? []];
        }
    }

    /// <summary>Makes the device, empty; a null share drops it.</summary>
    public void SetDevice(uint device, string? share)
    {
        lock (_devices)
        {
            _ = _devices.Remove(device) | (share is not null && _devices.TryAdd(device, (share, [])));
        }

        Raise(16);
    }

    public void Open(uint device, string identity, string host = ".")
    {
        lock (_devices)
        {
            _flows.Add((device, identity, host));
        }

        Raise(1);
    }

    public Task<StageReply> CallAsync(byte[] message, CancellationToken cancellation)
    {
        lock (_devices)
        {
            return Closed.IsCompleted ? throw new IOException("unloaded") : Task.FromResult(Answer(Records(message)));
        }
    }

    public void Dispose() => _closed.TrySetResult();

    /// <summary>Each record is its kind and then its fields.</summary>
    public static byte[] Message(params object[][] records)
    {
        static byte[] Sized(IEnumerable<byte> body) => [.. BitConverter.GetBytes(body.Count() + 4), .. body];
        static byte[] Bytes(object field) =>
            field switch
            {
                string text =>
                [
                    .. BitConverter.GetBytes((ushort)Encoding.UTF8.GetByteCount(text)),
                    .. Encoding.UTF8.GetBytes(text),
                ],
                byte number => [number],
                ushort number => BitConverter.GetBytes(number),
                uint number => BitConverter.GetBytes(number),
                ulong number => BitConverter.GetBytes(number),
                _ => (byte[])field,
            };
        return Sized(
            records.SelectMany(record => Sized([.. Bytes((ushort)(int)record[0]), .. record.Skip(1).SelectMany(Bytes)]))
        );
    }

    /// <summary>A flow with one request held, up to its histograms.</summary>
    public static object[] Flow(ulong id, string identity) =>
        [69, id, 0UL, 1UL, 0u, identity, "", 1u, 0u, new byte[(11 * 8) + 2 + (2 * 9)]];

    private static (int Kind, BinaryReader Fields)[] Records(byte[] message)
    {
        List<(int, BinaryReader)> records = [];
        for (int at = 4; at < message.Length; at += BitConverter.ToInt32(message, at))
        {
            records.Add(
                (
                    BitConverter.ToUInt16(message, at + 4),
                    new(new MemoryStream(message, at + 6, BitConverter.ToInt32(message, at) - 6))
                )
            );
        }

        return [.. records];
    }

    private static string[] Texts(BinaryReader fields, int count) =>
        [.. Enumerable.Range(0, count).Select(_ => Encoding.UTF8.GetString(fields.ReadBytes(fields.ReadUInt16())))];

    private static string Line((int Kind, BinaryReader Fields) record) =>
        string.Join(
            '|',
            record switch
            {
                (32, var fields) => ["place", $"{fields.ReadUInt32()}", .. Texts(fields, 3)],
                (33, var fields) =>
                [
                    "host",
                    $"{fields.ReadUInt32()}",
                    .. Texts(fields, 2),
                    .. Texts(fields, fields.ReadUInt16()),
                ],
                (34, var fields) => (string[])["disk", .. Texts(fields, 3)],
                _ => throw new InvalidDataException($"record {record.Kind} in a directory"),
            }
        );

    private void Raise(uint kinds) => _onEvent?.Invoke(new StageReply(Message([65, 0u, kinds])));

    private StageReply Reply(StageStatusCode status, params object[][] records) =>
        new(
            Message(
                [
                    [64, (uint)status, 0u, _version.Epoch, _version.Sequence],
                    .. records,
                ]
            )
        );

    private StageReply Answer((int Kind, BinaryReader Fields)[] records)
    {
        (int kind, BinaryReader fields) = records[0];
        switch (kind)
        {
            case 1:
                return Reply(
                    StageStatusCode.Ok,
                    [
                        [66, (ushort)1, (byte)role, 0u, 0UL, 0u, (ushort)0],
                        .. _devices.Select(device =>
                            (object[])[67, device.Key, device.Value.Share, device.Value.Share]
                        ),
                    ]
                );
            case 2:
                uint id = fields.ReadUInt32();
                return !_devices.TryGetValue(id, out var asked)
                    ? Reply(StageStatusCode.NoSuchDevice)
                    : Reply(
                        StageStatusCode.Ok,
                        [
                            [68, _clock += 1_000_000, 0u, 0u, (uint)asked.Rules.Count, 0u, (byte)0],
                            .. _flows
                                .Where(flow => flow.Device == id)
                                .Select((flow, i) => (object[])[.. Flow((ulong)i + 1, flow.Identity), flow.Host]),
                        ]
                    );
            case 3:
                return Reply(Apply((fields.ReadUInt64(), fields.ReadUInt64()), fields.ReadUInt32() == 1, records[1..]));
            default:
                Directory = [.. records[1..].Select(Line)];
                return Reply(StageStatusCode.Ok);
        }
    }

    private StageStatusCode Apply((ulong, ulong) version, bool replace, (int Kind, BinaryReader Fields)[] records)
    {
        (int Kind, BinaryReader Fields, uint Device)[] calls =
        [
            .. records.Select(call => (call.Kind, call.Fields, call.Fields.ReadUInt32())),
        ];
        if (version.CompareTo(_version) < 0)
        {
            return StageStatusCode.StaleVersion;
        }

        if (!calls.All(call => _devices.ContainsKey(call.Device)))
        {
            return StageStatusCode.NoSuchDevice;
        }

        _version = version;
        _devices.Values.Where(_ => replace).ToList().ForEach(device => device.Rules.Clear());
        foreach ((int kind, BinaryReader fields, uint device) in calls.Where(call => call.Kind is 16 or 17))
        {
            ulong rule = fields.ReadUInt64();
            _devices[device].Rules.Remove(rule);

            // Rules that lead to the default queue govern nothing, and are kept under no name.
            if (kind == 16)
            {
                fields.ReadBytes(9);
                bool governs = fields.ReadUInt64() != 0;
                fields.ReadByte();
                string[] texts = Texts(fields, 5);
                _devices[device].Rules[rule] = governs ? (texts[0], texts[4]) : ("", "");
            }
        }

        return StageStatusCode.Ok;
    }
}
