namespace IOFlow.Slave.Scanning;

/// <summary>One connection to a malware scanner, for one thread.</summary>
internal interface IScanEngine : IDisposable
{
    /// <summary>
    /// The name of the signature that it found, or null. Throws <see cref="UnscannableException"/> for what this scanner
    /// will never judge, and <see cref="IOException"/> when another attempt may work.
    /// </summary>
    string? Scan(ReadOnlySpan<byte> content, string file, TimeSpan patience);
}

internal sealed class UnscannableException(string message) : Exception(message);

/// <summary>One connection on which a stage hands out scans.</summary>
internal interface IScanChannel : IDisposable
{
    /// <summary>Returns the reply's length, within half a second. Throws <see cref="IOException"/> if the stage has gone.</summary>
    int Exchange(byte[] message, byte[] reply);
}
