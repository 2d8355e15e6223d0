using IOFlow.Protocol.Wire;

namespace IOFlow.Slave;

/// <summary>One kind of stage on this machine, and how to reach it.</summary>
internal interface IStage
{
    /// <summary>Unique on the host, and the same after a restart.</summary>
    string Name { get; }

    /// <summary>Whether the stage was running before this slave, which then only took it over.</summary>
    bool WasTakenOver { get; }

    /// <summary>Connects to the stage, and starts it first if it is not running.</summary>
    /// <param name="onEvent">Called when the stage has news for getQueueStats.</param>
    Task<IStageConnection> ConnectAsync(Action onEvent, CancellationToken cancellation);

    /// <summary>Drains the stage and takes it off the IO path.</summary>
    Task StopAsync();

    /// <summary>A name for the VM that the stage knows by this identity.</summary>
    string NameVm(string identity);
}

internal interface IStageConnection : IDisposable
{
    /// <summary>Completes when the stage has gone.</summary>
    Task Closed { get; }

    /// <summary>Throws <see cref="IOException"/> if the stage has gone.</summary>
    Task<StageReply> CallAsync(byte[] message, CancellationToken cancellation);
}
