namespace IOFlow.PowerShell;

/// <summary>What was measured. A declared capacity goes before it.</summary>
public sealed class Calibration
{
    private readonly JToken _reply;

    internal Calibration(string volume, JToken reply) => (Volume, _reply) = (volume, reply);

    public string Volume { get; }

    public double CapacityIops => _reply.Number("measuredIops");

    public ulong CapacityIOBandwidth => (ulong)_reply.Number("measuredBytesPerSecond");

    public double ReservedPercent => Math.Round(100 * _reply["share"].Number("reserved"), 2);
}
