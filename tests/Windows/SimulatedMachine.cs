using System.Globalization;
using System.Net;
using System.Net.Sockets;
using System.Text;

namespace IOFlow.Tests.Windows;

/// <param name="MeanMs">From a request's start to its completion.</param>
internal sealed record Measured(double Iops, double MeanMs)
{
    /// <summary>Of a sender, each of whose large sends is 44 frames of 1,454 bytes.</summary>
    public double Mbps => Iops * 44 * 1454 * 8 / 1e6;
}

/// <summary>As in tests/kernel/machine/frames.h.</summary>
internal enum FrameKind
{
    Command,
    Connect,
    Message,
}

/// <summary>The commands of tests/kernel/machine/machine.h and network_machine.h.</summary>
internal sealed class SimulatedMachine(int port) : IDisposable
{
    private readonly TcpClient _connection = new($"{IPAddress.Loopback}", port)
    {
        NoDelay = true,
        ReceiveTimeout = 90_000,
    };

    private int _workloads;

    public string FilterPort => $@"\IOFlowPort@{port}";

    /// <summary>Over one span, which begins after a second for the rates to settle. No request may have gone wrong.</summary>
    public static async Task<Measured[]> MeasureAsync(params Workload[] workloads)
    {
        await Task.Delay(TimeSpan.FromSeconds(1));
        double[][] before = [.. workloads.Select(workload => workload.Count())];
        await Task.Delay(TimeSpan.FromSeconds(2));
        double[][] after = [.. workloads.Select(workload => workload.Count())];
        Assert.All(after, counts => Assert.Equal(0, counts[1]));
        Measured[] measured =
        [
            .. after.Zip(before, (a, b) =>
                new Measured((a[0] - b[0]) * 1e9 / (a[3] - b[3]), (a[2] - b[2]) / 1e6 / (a[0] - b[0]))
            ),
        ];
        TestContext.Current.TestOutputHelper?.WriteLine(string.Join<Measured>(", ", measured));
        return measured;
    }

    public string Run(string command)
    {
        (int status, byte[] answer) = Exchange(FrameKind.Command, Encoding.UTF8.GetBytes(command), 256);
        Assert.True(status == 0, $"the machine refused '{command}'");
        return Encoding.UTF8.GetString(answer);
    }

    /// <summary>The status is an NTSTATUS.</summary>
    public (int Status, byte[] Reply) Exchange(FrameKind kind, byte[] bytes, int capacity)
    {
        using BinaryWriter request = new(_connection.GetStream(), Encoding.UTF8, leaveOpen: true);
        using BinaryReader reply = new(_connection.GetStream(), Encoding.UTF8, leaveOpen: true);
        request.Write([.. new[] { (int)kind, bytes.Length, capacity }.SelectMany(BitConverter.GetBytes), .. bytes]);
        (int status, int length, _) = (reply.ReadInt32(), reply.ReadInt32(), reply.ReadInt32());
        return (status, reply.ReadBytes(length));
    }

    /// <param name="switchPort">0 for the adapter.</param>
    public Workload Send(int switchPort, int toPort)
    {
        Run($"send {_workloads} {switchPort} {toPort}");
        return new Workload(this, _workloads++);
    }

    public Workload Start(string sid, int depth, string path)
    {
        Run($"start {_workloads} {sid} {depth} {path}");
        return new Workload(this, _workloads++);
    }

    public void Dispose() => _connection.Dispose();

    internal sealed record Workload(SimulatedMachine Machine, int Slot)
    {
        public double[] Count() =>
            [
                .. Machine
                    .Run($"count {Slot}")
                    .Split(' ')
                    .Select(word => double.Parse(word, CultureInfo.InvariantCulture)),
            ];

        /// <summary>Of a sender's last packet, at the miniport.</summary>
        public int Dscp => (int)Count()[4];

        public void Stop() => Machine.Run($"stop {Slot}");
    }
}
