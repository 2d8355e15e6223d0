using System.Security.Cryptography;
using Microsoft.Extensions.Caching.Memory;

namespace IOFlow.Slave.Scanning;

/// <summary>Verdicts on whole files, by content: a change from any machine, through a stage or not, is another key.</summary>
internal sealed class VerdictCache : IDisposable
{
    private const int MostVerdicts = 100_000;

    /// <summary>So that new signatures reach files that do not change.</summary>
    private static readonly TimeSpan Life = TimeSpan.FromHours(1);

    private readonly MemoryCache _verdicts = new(new MemoryCacheOptions { SizeLimit = MostVerdicts });

    public string? GetOrScan(string scanner, ReadOnlyMemory<byte> content, Func<string?> scan) =>
        _verdicts.GetOrCreate((scanner, Convert.ToBase64String(SHA256.HashData(content.Span))), entry =>
        {
            (entry.Size, entry.AbsoluteExpirationRelativeToNow) = (1, Life);
            return scan();
        });

    public void Dispose() => _verdicts.Dispose();
}
