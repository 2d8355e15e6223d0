using Google.Protobuf;
using Grpc.Core;
using Grpc.Net.Client;
using IOFlow.Controller;
using IOFlow.Lab;
using IOFlow.Protocol;
using IOFlow.Protocol.Access;
using IOFlow.Protocol.Admin;
using IOFlow.Protocol.Control;
using IOFlow.Tests.Slave;
using Microsoft.Data.Sqlite;

namespace IOFlow.Tests.Controller;

/// <summary>A real controller in this process, on loopback, with a wall clock that the test can step.</summary>
public abstract class ServedTest : IAsyncLifetime
{
    private readonly DirectoryInfo _folder = Directory.CreateTempSubdirectory("ioflow-");
    private readonly List<IDisposable> _connections = [];
    private ControllerService? _controller;

    internal RecordedLog Log { get; } = new();

    protected SteppedClock Clock { get; } = new();

    protected ControllerService Service => _controller!;

    protected string State => PathOf("state");

    protected string LocalToken => ControllerAccess.TokenIn(State);

    protected Administration.AdministrationClient Admin { get; private set; } = null!;

    public async ValueTask InitializeAsync() => await StartAsync();

    public async ValueTask DisposeAsync()
    {
        GC.SuppressFinalize(this);
        await StopAsync();
        _folder.Delete(recursive: true);
    }

    protected static Registration Client(string host) =>
        new()
        {
            Host = host,
            Stage = "client",
            Role = Role.Client,
            Devices = { new Device { Share = "X" } },
            Features = { Feature.All },
        };

    protected static async Task<RpcException> RefusalAsync(StatusCode code, Func<Task> call)
    {
        RpcException refusal = await Assert.ThrowsAsync<RpcException>(call);
        Assert.True(refusal.StatusCode == code, $"{refusal.Status}");
        return refusal;
    }

    protected static RpcException Refusal(StatusCode code, Func<object> call)
    {
        RpcException refusal = Assert.Throws<RpcException>(call);
        Assert.True(refusal.StatusCode == code, $"{refusal.Status}");
        return refusal;
    }

    protected static async Task UntilAsync(Func<bool> condition)
    {
        using CancellationTokenSource patience = new(Deployment.Patience);
        while (!condition())
        {
            await Task.Delay(20, patience.Token);
        }
    }

    protected static async Task<Batch> NextBatchAsync(AsyncDuplexStreamingCall<StageMessage, ControllerMessage> call)
    {
        using CancellationTokenSource patience = new(Deployment.Patience);
        do
        {
            Assert.True(await call.ResponseStream.MoveNext(patience.Token));
        } while (call.ResponseStream.Current.Batch is null);
        return call.ResponseStream.Current.Batch;
    }

    /// <summary>Acknowledges each batch until the call ends.</summary>
    protected static async Task ObeyAsync(AsyncDuplexStreamingCall<StageMessage, ControllerMessage> call)
    {
        await foreach (ControllerMessage message in call.ResponseStream.ReadAllAsync())
        {
            if (message.Batch is { } batch)
            {
                await call.RequestStream.WriteAsync(new() { Acknowledgement = new() { Sequence = batch.Sequence } });
            }
        }
    }

    protected string PathOf(string name) => Path.Combine(_folder.FullName, name);

    protected async Task StartAsync(ControllerSettings? settings = null)
    {
        await StopAsync();
        _controller = await ControllerService.StartAsync(settings ?? new() { StateFolder = State }, Clock, Log);
        Admin = new(Connect(LocalToken));
    }

    protected async Task StopAsync()
    {
        _connections.ForEach(connection => connection.Dispose());
        _connections.Clear();
        await (Interlocked.Exchange(ref _controller, null)?.DisposeAsync() ?? default);
        SqliteConnection.ClearAllPools();
    }

    protected GrpcChannel Connect(string token)
    {
        GrpcChannel channel = Service.Access!.Connect(Service.Access.Addresses[0], token);
        _connections.Add(channel);
        return channel;
    }

    protected string TokenOf(string role, string name = "", uint seconds = 0, string host = "") =>
        Admin
            .CreateToken(
                new()
                {
                    Role = role,
                    Name = name,
                    LifetimeSeconds = seconds,
                    Host = host,
                }
            )
            .Secret;

    /// <summary>Returns the host's own token.</summary>
    protected string Join(string host, string? joinToken = null, string? secret = null)
    {
        secret ??= Secret.New();
        new Enrolment.EnrolmentClient(Connect(joinToken ?? LocalToken)).Join(
            new() { Host = host, SecretHash = ByteString.CopyFrom(Secret.Hash(secret)) }
        );
        return secret;
    }

    protected async Task<AsyncDuplexStreamingCall<StageMessage, ControllerMessage>> AttachAsync(
        Registration registration,
        string? token = null
    )
    {
        var call = new StageControl.StageControlClient(Connect(token ?? Join(registration.Host))).Attach();
        await call.RequestStream.WriteAsync(new() { Registration = registration });
        return call;
    }

    protected ApplyReply Apply(string lines, string? token = null, uint timeoutMs = 0) =>
        (token is null ? Admin : new(Connect(token))).Apply(
            new() { Document = $"version: 1\n{lines}", TimeoutMs = timeoutMs }
        );

    protected sealed class SteppedClock : TimeProvider
    {
        public TimeSpan Step { get; set; }

        public override DateTimeOffset GetUtcNow() => base.GetUtcNow() + Step;
    }
}
