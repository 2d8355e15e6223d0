namespace IOFlow.Slave.Windows;

/// <summary>A handle to a driver. Failures are <see cref="IOException"/>s that carry the HRESULT.</summary>
internal interface IDriverChannel : IDisposable
{
    /// <summary>Blocks until the driver answers, and returns the length of the reply.</summary>
    int Exchange(byte[] message, byte[] reply);

    /// <summary>Hurries an exchange that is under way on another thread. It may miss one that is just starting.</summary>
    void Interrupt();
}
