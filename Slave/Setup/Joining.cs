using System.Collections.Concurrent;
using Grpc.Net.Client;
using IOFlow.Protocol;

namespace IOFlow.Slave.Setup;

/// <summary>Joins on the slave's behalf, so that a join token is never stored, and a wrong one is heard of at once.</summary>
internal static class Joining
{
    /// <summary>Returns when a controller has accepted this host's secret.</summary>
    public static async Task JoinAsync(SlaveOptions options, TimeSpan patience)
    {
        bool isNew = !Directory.Exists(options.StateFolder);
        StateFolder.CreatePrivate(options.StateFolder);
        using CancellationTokenSource over = new(patience);
        using ControllerLink link = new(options);
        ConcurrentDictionary<string, bool> causes = new();
        try
        {
            // A refusal that comes twice is final. A controller that does not answer may be failing over.
            using GrpcChannel channel = await link.FindAsync(
                (cause, refused) =>
                {
                    if (!causes.TryAdd(cause, refused) && refused)
                    {
                        over.CancelAfter(TimeSpan.Zero);
                    }
                },
                over.Token
            );
        }
        catch (OperationCanceledException)
        {
            if (isNew)
            {
                Directory.Delete(options.StateFolder, recursive: true);
            }

            throw new IOFlowException(
                $"no controller has accepted {options.Host}: {string.Join("; ", causes.Keys.Order().DefaultIfEmpty("no answer"))}"
            );
        }
    }
}
