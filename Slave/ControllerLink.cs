using Google.Protobuf;
using Grpc.Core;
using Grpc.Net.Client;
using IOFlow.Protocol;
using IOFlow.Protocol.Access;

namespace IOFlow.Slave;

/// <summary>Finds the active controller, as this host; and joins first if the controller does not know the host.</summary>
internal sealed class ControllerLink : IDisposable
{
    private static readonly TimeSpan JoinPatience = TimeSpan.FromSeconds(10);

    private readonly SemaphoreSlim _oneJoin = new(1);
    private readonly SlaveOptions _options;
    private readonly string _secretFile;
    private volatile string _secret;

    // The secret is on disk before any controller hears of it, so no crash can lose one that counts.
    public ControllerLink(SlaveOptions options)
    {
        (_options, _secretFile) = (options, Path.Combine(options.StateFolder, "host.token"));
        _secret = Secret.Keep(_secretFile);
    }

    /// <summary>For how long a controller may say nothing. With no other to turn to, there is less hurry.</summary>
    public TimeSpan SilenceLimit => TimeSpan.FromSeconds(_options.Controller.Addresses.Count > 1 ? 2 : 5);

    /// <param name="onFailure">Gets the cause of each failed attempt, and whether the controller itself refused.</param>
    public Task<GrpcChannel> FindAsync(Action<string, bool> onFailure, CancellationToken cancellation) =>
        _options.Controller.FindAsync(
            () => _secret,
            async (address, error, ending) =>
            {
                bool unknown = error.StatusCode == StatusCode.Unauthenticated;
                string? cause =
                    !unknown ? ControllerAccess.CauseOf(error)
                    : _options.JoinToken is { } token ? await JoinAsync(address, token, ending)
                    : $"{error.Status.Detail}; start the slave with --join and a token from 'ioflow token create --role join'";
                if (cause is not null)
                {
                    onFailure($"{address}: {cause}", unknown);
                }

                return cause is null;
            },
            cancellation
        );

    public void Dispose() => _oneJoin.Dispose();

    /// <summary>Returns why not, or null.</summary>
    private async Task<string?> JoinAsync(Uri address, string token, CancellationToken cancellation)
    {
        await _oneJoin.WaitAsync(cancellation);
        try
        {
            using CancellationTokenSource patience = CancellationTokenSource.CreateLinkedTokenSource(cancellation);
            patience.CancelAfter(JoinPatience);
            using GrpcChannel channel = _options.Controller.Connect(address, token);
            Task<JoinReply> Join() =>
                new Enrolment.EnrolmentClient(channel)
                    .JoinAsync(
                        new() { Host = _options.Host, SecretHash = ByteString.CopyFrom(Secret.Hash(_secret)) },
                        cancellationToken: patience.Token
                    )
                    .ResponseAsync;
            try
            {
                await Join();
            }
            catch (RpcException error) when (error.StatusCode == StatusCode.AlreadyExists)
            {
                _secret = Secret.Renew(_secretFile);
                await Join();
            }

            return null;
        }
        catch (Exception error) when (error is RpcException or IOException or UnauthorizedAccessException)
        {
            return $"cannot join: {(error is RpcException refusal ? ControllerAccess.CauseOf(refusal) : error.Message)}";
        }
        finally
        {
            _oneJoin.Release();
        }
    }
}
