using System.Net;
using System.Text;
using IOFlow.Controller.Api;
using IOFlow.Controller.Metering;
using IOFlow.Controller.Stages;
using IOFlow.Controller.Store;
using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;
using IOFlow.Protocol;
using IOFlow.Protocol.Control;
using Microsoft.AspNetCore.Builder;
using Microsoft.AspNetCore.Hosting;
using Microsoft.AspNetCore.Server.Kestrel.Core;
using Microsoft.Extensions.DependencyInjection;
using Microsoft.Extensions.Hosting;
using Microsoft.Extensions.Logging;

namespace IOFlow.Controller;

/// <summary>The controller: the store, the control loop and the gRPC services, on loopback.</summary>
public sealed class ControllerService : IAsyncDisposable
{
    private readonly WebApplication _application;
    private readonly IDisposable _claim;
    private readonly string _addressFile;

    private ControllerService(WebApplication application, IDisposable claim, string stateFolder)
    {
        (_application, _claim, _addressFile) = (application, claim, ControllerAddress.FileIn(stateFolder));
        Address = new Uri(application.Urls.Single());
        StateFolder.Replace(_addressFile, Encoding.UTF8.GetBytes($"{application.Urls.Single()}\n"));
    }

    public Uri Address { get; }

    /// <summary>Faults if the control loop does.</summary>
    public Task Failure => _application.Services.GetRequiredService<ControlLoop>().ExecuteTask!;

    /// <param name="port">0 for any free one.</param>
    public static async Task<ControllerService> StartAsync(string stateFolder, int port, TimeProvider time, ILogger log)
    {
        IDisposable claim = StateFolder.Claim(stateFolder, "controller");
        WebApplication? application = null;
        try
        {
            application = Build(new ControllerStore(stateFolder), port, time, log);
            await application.StartAsync();
            return new ControllerService(application, claim, stateFolder);
        }
        catch
        {
            await (application?.DisposeAsync() ?? ValueTask.CompletedTask);
            claim.Dispose();
            throw;
        }
    }

    /// <summary>Waits until the host's stages are registered and have the current policy set; false if time runs out.</summary>
    public async Task<bool> WaitForStagesAsync(string host, int count, TimeSpan timeout, CancellationToken cancellation)
    {
        bool InForce(Fleet fleet) =>
            fleet.Stages.Count(stage =>
                stage.Registration.Host == host && stage.IsConnected && stage.Generation == fleet.Generation
            ) >= count;
        ControlLoop loop = _application.Services.GetRequiredService<ControlLoop>();
        await loop.WaitAsync(InForce, timeout, cancellation);
        return loop.Read((fleet, _) => InForce(fleet));
    }

    public async ValueTask DisposeAsync()
    {
        File.Delete(_addressFile);
        await _application.StopAsync();
        await _application.DisposeAsync();
        _claim.Dispose();
    }

    private static WebApplication Build(ControllerStore store, int port, TimeProvider time, ILogger log)
    {
        (ulong epoch, uint generation, PolicySet policies, List<Registration> stages, VmBindings bindings) = store.Open(
            time.GetUtcNow()
        );
        Fleet fleet = new(epoch, generation, policies, bindings);
        stages.ForEach(stage => fleet.Register(stage, send: null, TimeSpan.Zero));
        fleet.SetTopology(store.Topology());
        store.Calibrations().ToList().ForEach(each => fleet.SetCalibration(each.Key, Messages.Of(each.Value)));

        // The empty builder reads no settings, so no environment variable can open a port off loopback.
        WebApplicationBuilder builder = WebApplication.CreateEmptyBuilder(
            new WebApplicationOptions { ContentRootPath = AppContext.BaseDirectory }
        );
        builder
            .WebHost.UseKestrelCore()
            .ConfigureKestrel(kestrel =>
            {
                kestrel.Listen(IPAddress.Loopback, port, listener => listener.Protocols = HttpProtocols.Http2);
                kestrel.Limits.MaxRequestBodySize = null;
                kestrel.Limits.Http2.KeepAlivePingDelay = TimeSpan.FromSeconds(5);
            });
        builder
            .Logging.AddProvider(new ServiceFaults(log))
            .AddFilter(
                (category, level) =>
                    level >= LogLevel.Error && category?.StartsWith("Grpc", StringComparison.Ordinal) == true
            );
        builder.Services.AddGrpc(grpc => grpc.MaxReceiveMessageSize = ControllerAddress.MessageBytes);
        builder.Services.Configure<HostOptions>(host => host.ShutdownTimeout = TimeSpan.FromSeconds(2));
        builder
            .Services.AddSingleton<IHostLifetime, CallerLifetime>()
            .AddSingleton(time)
            .AddSingleton(log)
            .AddSingleton(store)
            .AddSingleton(fleet)
            .AddSingleton<ControlLoop>()
            .AddHostedService(services => services.GetRequiredService<ControlLoop>())
            .AddSingleton(new UsageLedger(store.UsageBookmarks()))
            .AddSingleton<UsageKeeper>()
            .AddHostedService(services => services.GetRequiredService<UsageKeeper>())
            .AddSingleton<AdministrationService>()
            .AddSingleton<StageControlService>();
        WebApplication application = builder.Build();
        application.MapGrpcService<AdministrationService>();
        application.MapGrpcService<StageControlService>();
        return application;
    }

    /// <summary>Signals are the caller's to handle: in <c>ioflow up</c> the slave must stop first.</summary>
    private sealed class CallerLifetime : IHostLifetime
    {
        public Task WaitForStartAsync(CancellationToken cancellationToken) => Task.CompletedTask;

        public Task StopAsync(CancellationToken cancellationToken) => Task.CompletedTask;
    }

    private sealed class ServiceFaults(ILogger log) : ILoggerProvider
    {
        public ILogger CreateLogger(string categoryName) => log;

        public void Dispose() { }
    }
}
