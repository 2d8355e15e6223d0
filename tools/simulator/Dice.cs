using System.IO.Hashing;
using System.Text;

namespace IOFlow.Simulator;

/// <summary>
/// SplitMix64. Each part of a simulation has a stream of its own, by name, so adding a tenant does not change what
/// the others ask for. <see cref="Random"/> promises neither unrelated streams nor the same numbers in each release.
/// </summary>
internal sealed class Dice(int seed, string name)
{
    private ulong _state = XxHash64.HashToUInt64(Encoding.UTF8.GetBytes(name), seed);

    /// <summary>From 0 up to, but not including, 1.</summary>
    public double Fraction()
    {
        ulong bits = _state += 0x9E3779B97F4A7C15;
        bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
        bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
        return (long)((bits ^ (bits >> 31)) >> 11) / (double)(1L << 53);
    }

    public long Below(long limit) => (long)(Fraction() * limit);

    public double Exponential(double mean) => -mean * Math.Log(1 - Fraction());

    /// <summary>At least 1.</summary>
    public int Geometric(double mean) => mean <= 1 ? 1 : 1 + (int)Exponential(-1 / Math.Log(1 - (1 / mean)));
}
