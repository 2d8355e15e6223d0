using IOFlow.Protocol.Control;
using IOFlow.Protocol.Wire;
using IOFlow.Slave.Scanning;

namespace IOFlow.Slave;

/// <summary>One kind of stage on this machine, and how to reach it.</summary>
internal interface IStage
{
    /// <summary>Unique on the host, and the same after a restart.</summary>
    string Name { get; }

    /// <summary>Whether the stage was running before this slave, which then only took it over.</summary>
    bool WasTakenOver { get; }

    /// <summary>
    /// Whether the stage is part of a driver, which the slave neither starts nor stops. It keeps its rules when the
    /// slave ends, and a lost connection means that it was unloaded.
    /// </summary>
    bool IsInDriver { get; }

    /// <summary>Whether it is known not to be on the IO path.</summary>
    bool IsAbsent { get; }

    /// <summary>Null where VMs are not discovered.</summary>
    Inventory? Inventory { get; }

    /// <summary>Completes when the inventory or the directory may next have changed.</summary>
    Task NextChange { get; }

    /// <summary>Connects to the stage. If it is not running, starts it or waits for it.</summary>
    /// <param name="onEvent">Must not block.</param>
    Task<IStageConnection> ConnectAsync(Action<StageReply> onEvent, CancellationToken cancellation);

    /// <summary>Throws <see cref="IOException"/> if the stage is not running.</summary>
    IScanChannel OpenScanChannel();

    /// <summary>Drains the stage and takes it off the IO path.</summary>
    Task StopAsync();

    /// <inheritdoc cref="Device.Volume"/>
    string VolumeOf(Device device);

    /// <summary>Null for a stage that takes none.</summary>
    StageDirectory? ComposeDirectory(Peers peers);

    /// <summary>The account's name, or else the identity itself. Cheap when asked again; never faults.</summary>
    Task<string> NameAsync(string identity);
}

internal interface IStageConnection : IDisposable
{
    /// <summary>Completes when the stage has gone.</summary>
    Task Closed { get; }

    /// <summary>Throws <see cref="IOException"/> if the stage has gone.</summary>
    Task<StageReply> CallAsync(byte[] message, CancellationToken cancellation);
}
