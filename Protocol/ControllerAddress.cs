using Grpc.Net.Client;

namespace IOFlow.Protocol;

/// <summary>Where a controller listens, and how to reach it.</summary>
public static class ControllerAddress
{
    public const int DefaultPort = 7461;

    /// <summary>Enough for the largest policy file, and for the rules that it makes.</summary>
    public const int MessageBytes = 256 * 1024 * 1024;

    public static Uri OnLoopback(int port) => new($"http://127.0.0.1:{port}");

    /// <summary>The file in which a running controller leaves its address.</summary>
    public static string FileIn(string stateFolder) => Path.Combine(stateFolder, "controller.url");

    /// <summary>Takes a URL or HOST:PORT.</summary>
    public static Uri Parse(string text)
    {
        text = text.Trim();
        if (
            !Uri.TryCreate(
                text.Contains("://", StringComparison.Ordinal) ? text : $"http://{text}",
                UriKind.Absolute,
                out Uri? address
            )
            || address.Scheme != Uri.UriSchemeHttp
        )
        {
            throw new IOFlowException($"'{text}' is not a controller address like {OnLoopback(DefaultPort)}");
        }

        return address.IsLoopback
            ? address
            : throw new IOFlowException(
                $"{address} is not on loopback, and this version has no authentication to go further"
            );
    }

    public static GrpcChannel Connect(Uri address) =>
        GrpcChannel.ForAddress(
            address,
            new GrpcChannelOptions
            {
                MaxReceiveMessageSize = MessageBytes,
                DisposeHttpClient = true,

                // Wrapped, the handler bypasses gRPC's load balancer, which is slow to start and backs off for minutes.
                HttpClient = new HttpClient(
                    new SocketsHttpHandler
                    {
                        UseProxy = false,
                        ConnectTimeout = TimeSpan.FromSeconds(5),
                        KeepAlivePingDelay = TimeSpan.FromSeconds(5),
                        KeepAlivePingTimeout = TimeSpan.FromSeconds(10),
                    }
                )
                {
                    Timeout = Timeout.InfiniteTimeSpan,
                },
            }
        );
}
