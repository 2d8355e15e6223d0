using System.Net;
using System.Net.Security;
using System.Net.Sockets;
using System.Security.Authentication;
using System.Security.Cryptography.X509Certificates;
using Grpc.Core;
using Grpc.Net.Client;
using IOFlow.Protocol.Access;

namespace IOFlow.Protocol;

/// <summary>The controllers of one fleet, of which one is active, and how to know them.</summary>
/// <param name="Fingerprints">With none, a certificate must be one that this machine trusts.</param>
public sealed record ControllerAccess(IReadOnlyList<Uri> Addresses, IReadOnlyList<string> Fingerprints)
{
    private static readonly TimeSpan RetryPeriod = TimeSpan.FromMilliseconds(200);
    private static readonly TimeSpan RetryAfterRefusal = TimeSpan.FromSeconds(1);
    private static readonly TimeSpan AnswerPatience = TimeSpan.FromSeconds(10);

    /// <summary>A link that comes back is found by the next attempt, sooner than by the system's own retries.</summary>
    private static readonly TimeSpan ConnectPatience = TimeSpan.FromSeconds(1);

    public static string TokenFileIn(string stateFolder) => Path.Combine(stateFolder, "admin.token");

    public static string FingerprintFileIn(string stateFolder) => Path.Combine(stateFolder, "controller.fingerprint");

    /// <summary>Of the controller that runs with this state folder.</summary>
    public static ControllerAccess In(string stateFolder) =>
        new(
            ControllerAddress.Parse(File.ReadAllText(ControllerAddress.FileIn(stateFolder))),
            Fingerprint.Parse(File.ReadAllText(FingerprintFileIn(stateFolder)))
        );

    public static string TokenIn(string stateFolder) =>
        Secret.Parse(File.ReadAllText(TokenFileIn(stateFolder)), TokenFileIn(stateFolder));

    public static string CauseOf(RpcException error) =>
        error.Status.DebugException?.GetBaseException().Message
        ?? (error.Status.Detail.Length > 0 ? error.Status.Detail : $"{error.StatusCode}");

    public GrpcChannel Connect(Uri address, string token) =>
        GrpcChannel.ForAddress(
            address,
            new GrpcChannelOptions
            {
                MaxReceiveMessageSize = ControllerAddress.MessageBytes,
                DisposeHttpClient = true,

                // Wrapped, the handler bypasses gRPC's load balancer, which is slow to start and backs off for minutes.
                HttpClient = new HttpClient(
                    new SocketsHttpHandler
                    {
                        UseProxy = false,
                        AllowAutoRedirect = false,
                        ConnectTimeout = AnswerPatience,
                        ConnectCallback = OpenAsync,
                        SslOptions = { RemoteCertificateValidationCallback = IsTrusted },
                        InitialHttp2StreamWindowSize = 1 << 20,
                        KeepAlivePingDelay = TimeSpan.FromSeconds(5),
                        KeepAlivePingTimeout = TimeSpan.FromSeconds(10),
                    }
                )
                {
                    Timeout = Timeout.InfiniteTimeSpan,
                    DefaultRequestHeaders = { Authorization = new("Bearer", token) },
                },
            }
        );

    /// <summary>Tries all the addresses side by side, again and again, until one is greeted.</summary>
    /// <param name="onFailure">May mend the cause, and returns whether it has; or ends the search by throwing.</param>
    public async Task<GrpcChannel> FindAsync(
        Func<string> token,
        Func<Uri, RpcException, CancellationToken, Task<bool>> onFailure,
        CancellationToken cancellation
    )
    {
        using CancellationTokenSource over = CancellationTokenSource.CreateLinkedTokenSource(cancellation);
        Task<GrpcChannel>[] searches =
        [
            .. Addresses.Select(address => TryAsync(address, token, onFailure, over.Token)),
        ];
        Task<GrpcChannel> first = await Task.WhenAny(searches);
        await over.CancelAsync();
        await ((Task)Task.WhenAll(searches)).ConfigureAwait(ConfigureAwaitOptions.SuppressThrowing);
        foreach (Task<GrpcChannel> other in searches.Where(search => search != first && search.IsCompletedSuccessfully))
        {
            (await other).Dispose();
        }

        return await first;
    }

    private static async ValueTask<Stream> OpenAsync(SocketsHttpConnectionContext to, CancellationToken cancellation)
    {
        IPAddress[] addresses = await Dns.GetHostAddressesAsync(to.DnsEndPoint.Host, cancellation);
        Exception failure = new SocketException((int)SocketError.NoData);
        foreach (IPAddress address in addresses)
        {
            using CancellationTokenSource patience = CancellationTokenSource.CreateLinkedTokenSource(cancellation);
            Socket socket = new(SocketType.Stream, ProtocolType.Tcp) { NoDelay = true };
            try
            {
                ValueTask connecting = socket.ConnectAsync(address, to.DnsEndPoint.Port, patience.Token);
                patience.CancelAfter(IPAddress.IsLoopback(address) ? AnswerPatience : ConnectPatience);
                await connecting;
                return new NetworkStream(socket, ownsSocket: true);
            }
            catch (Exception error) when (error is SocketException or OperationCanceledException)
            {
                socket.Dispose();
                failure = error as SocketException ?? new SocketException((int)SocketError.TimedOut);
            }
        }

        throw failure;
    }

    // A call that fails throws a dozen exceptions, and a standby's port is tried five times a second.
    private static async Task<bool> IsClosedAsync(Uri address, CancellationToken cancellation)
    {
        TaskCompletionSource ended = new(TaskCreationOptions.RunContinuationsAsynchronously);
        using SocketAsyncEventArgs attempt = new() { RemoteEndPoint = new DnsEndPoint(address.IdnHost, address.Port) };
        attempt.Completed += (_, _) => ended.SetResult();
        try
        {
            using Socket socket = new(SocketType.Stream, ProtocolType.Tcp);
            Task connecting = socket.ConnectAsync(attempt) ? ended.Task : Task.CompletedTask;
            await connecting
                .WaitAsync(ConnectPatience, cancellation)
                .ConfigureAwait(ConfigureAwaitOptions.SuppressThrowing);
            return connecting.IsCompleted && attempt.SocketError == SocketError.ConnectionRefused;
        }
        catch (SocketException)
        {
            // The call that follows reports it.
            return false;
        }
    }

    private async Task<GrpcChannel> TryAsync(
        Uri address,
        Func<string> token,
        Func<Uri, RpcException, CancellationToken, Task<bool>> onFailure,
        CancellationToken cancellation
    )
    {
        while (true)
        {
            // Not a deadline, which would follow the wall clock.
            using CancellationTokenSource patience = CancellationTokenSource.CreateLinkedTokenSource(cancellation);
            patience.CancelAfter(AnswerPatience);
            GrpcChannel channel = Connect(address, token());
            try
            {
                await new Enrolment.EnrolmentClient(channel).GreetAsync(new(), cancellationToken: patience.Token);
                return channel;
            }
            catch (RpcException error)
            {
                channel.Dispose();
                cancellation.ThrowIfCancellationRequested();
                bool refused = error.StatusCode is StatusCode.Unauthenticated or StatusCode.ResourceExhausted;
                bool closed =
                    error.Status.DebugException?.GetBaseException() is SocketException
                    {
                        SocketErrorCode: SocketError.ConnectionRefused
                    };
                while (!await onFailure(address, error, cancellation))
                {
                    await Task.Delay(refused ? RetryAfterRefusal : RetryPeriod, cancellation);
                    if (!closed || !await IsClosedAsync(address, cancellation))
                    {
                        break;
                    }
                }
            }
        }
    }

    // Throwing carries the reason to the user.
    private bool IsTrusted(object sender, X509Certificate? certificate, X509Chain? chain, SslPolicyErrors errors)
    {
        string shown = certificate is null ? "none" : Fingerprint.Of(certificate);
        return (Fingerprints.Count > 0 ? Fingerprints.Contains(shown) : errors == SslPolicyErrors.None)
            ? true
            : throw new AuthenticationException(
                Fingerprints.Count > 0
                    ? $"its certificate has the fingerprint {shown}, and not the one given"
                    : $"this machine does not trust its certificate ({errors}); give the fingerprint that 'ioflow token create' shows"
            );
    }
}
