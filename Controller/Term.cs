using System.Net;
using System.Security.Cryptography.X509Certificates;
using Grpc.Net.Client;
using IOFlow.Controller.Access;
using IOFlow.Controller.Api;
using IOFlow.Controller.Dashboard;
using IOFlow.Controller.Metering;
using IOFlow.Controller.Monitoring;
using IOFlow.Controller.Stages;
using IOFlow.Controller.Store;
using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;
using IOFlow.Protocol;
using IOFlow.Protocol.Control;
using Microsoft.AspNetCore.Builder;
using Microsoft.AspNetCore.Connections;
using Microsoft.AspNetCore.Hosting;
using Microsoft.AspNetCore.Hosting.Server;
using Microsoft.AspNetCore.Server.Kestrel.Https;
using Microsoft.EntityFrameworkCore;
using Microsoft.Extensions.DependencyInjection;
using Microsoft.Extensions.Hosting;
using Microsoft.Extensions.Logging;
using Microsoft.Extensions.Logging.Abstractions;

namespace IOFlow.Controller;

/// <summary>One spell as the active controller: an epoch, the control loop, and the services on their port.</summary>
internal sealed class Term
{
    private readonly WebApplication _application;

    private Term(WebApplication application, IPAddress listen)
    {
        _application = application;
        IPAddress own =
            listen.Equals(IPAddress.Any) ? IPAddress.Loopback
            : listen.Equals(IPAddress.IPv6Any) ? IPAddress.IPv6Loopback
            : listen;
        Access = new(
            [new UriBuilder(application.Urls.Single()) { Host = $"{own}" }.Uri],
            [Services.GetRequiredService<ServerCertificate>().Fingerprint]
        );
    }

    /// <summary>From this machine.</summary>
    public ControllerAccess Access { get; }

    public IServiceProvider Services => _application.Services;

    public Task Failure =>
        Task.WhenAny(
                Services.GetRequiredService<ControlLoop>().ExecuteTask!,
                Services.GetRequiredService<Watch>().ExecuteTask!
            )
            .Unwrap();

    /// <param name="certificate">Null for the one in the store.</param>
    public static async Task<Term> BeginAsync(
        ControllerSettings settings,
        ControllerStore store,
        ServerCertificate? certificate,
        string localSecret,
        TimeProvider time,
        ILogger log
    )
    {
        (ulong epoch, uint generation, PolicySet policies, List<Registration> stages, VmBindings bindings) = store.Open(
            time.GetUtcNow()
        );
        Fleet fleet = new(epoch, generation, policies, bindings);
        stages.ForEach(stage => fleet.Register(stage, send: null, TimeSpan.Zero));
        fleet.SetTopology(store.Topology());
        store.Calibrations().ToList().ForEach(each => fleet.SetCalibration(each.Key, Messages.Of(each.Value)));
        bool secure = certificate is not null || !IPAddress.IsLoopback(settings.Listen);
        certificate ??= new(
            new X509Certificate2(store.KeepCertificate(() => ServerCertificate.Create(time.GetUtcNow()))),
            []
        );

        WebApplicationBuilder builder = CreateBuilder(
            new IPEndPoint(settings.Listen, settings.Port),
            secure ? certificate : null,
            log
        );
        builder
            .Services.AddSingleton(time)
            .AddSingleton(log)
            .AddSingleton(store)
            .AddSingleton(fleet)
            .AddSingleton(certificate)
            .AddSingleton(new Credentials(store, localSecret, time))
            .AddSingleton(new Editors(store.Authors()))
            .AddSingleton<ControlLoop>()
            .AddHostedService(services => services.GetRequiredService<ControlLoop>())
            .AddSingleton(new UsageLedger(store.UsageBookmarks()))
            .AddSingleton<UsageKeeper>()
            .AddHostedService(services => services.GetRequiredService<UsageKeeper>())
            .AddSingleton<Watch>()
            .AddHostedService(services => services.GetRequiredService<Watch>())
            .AddSingleton<HostAllowances>()
            .AddSingleton<EnrolmentService>()
            .AddSingleton<AdministrationService>()
            .AddSingleton<StageControlService>();
        WebApplication application = builder.Build();
        application.UseGate();
        application.MapMonitoring();
        application.MapDashboard();
        application.MapGrpcService<EnrolmentService>();
        application.MapGrpcService<AdministrationService>();
        application.MapGrpcService<ImportService>();
        application.MapGrpcService<StageControlService>();
        try
        {
            await application.StartAsync();
            return new Term(application, settings.Listen);
        }
        catch (Exception error)
        {
            await application.DisposeAsync();
            throw error is System.Net.Sockets.SocketException
                ? new IOFlowException($"cannot listen at {settings.Listen}: {error.Message}", error)
                : error;
        }
    }

    /// <summary>A term that nobody sees, so that a standby has its code compiled before it is needed.</summary>
    public static async Task RehearseAsync(DatabaseLocation database, TimeProvider time)
    {
        DirectoryInfo? scratch = null;
        try
        {
            scratch = Directory.CreateTempSubdirectory("ioflow-");
            string secret = Secret.New();
            ControllerStore store = new(DatabaseLocation.OfFile(Path.Combine(scratch.FullName, "ioflow.db")));
            Term term = await BeginAsync(
                new() { StateFolder = scratch.FullName },
                store,
                new(new X509Certificate2(ServerCertificate.Create(time.GetUtcNow())), []),
                secret,
                time,
                NullLogger.Instance
            );
            using GrpcChannel channel = term.Access.Connect(term.Access.Addresses[0], secret);
            Task call = new Protocol.Admin.Administration.AdministrationClient(channel)
                .ApplyAsync(new() { Document = "{version: 1, policies: [{name: p, match: {}, max: 1 IOPS}]}" })
                .ResponseAsync;
            await call.ConfigureAwait(ConfigureAwaitOptions.SuppressThrowing);
            await term.EndAsync();
            ControllerStore real = new(database);
            _ = database.Use(session => session.Database.GetPendingMigrations().Any());
            _ = (
                real.Load(),
                real.Topology(),
                real.Calibrations(),
                real.Credentials(),
                real.Authors(),
                real.UsageBookmarks()
            );
        }
        catch (Exception error) when (error is IOFlowException or IOException or UnauthorizedAccessException)
        {
            // It only saves time. The real term says what is wrong with the database.
        }
        finally
        {
            scratch?.Delete(recursive: true);
        }
    }

    /// <summary>Waits until the host's stages are registered and have all that is due to them; false if time runs out.</summary>
    public async Task<bool> WaitForStagesAsync(string host, int count, TimeSpan timeout)
    {
        bool InForce(Fleet fleet) =>
            fleet.Stages.Count(stage =>
                stage.Registration.Host == host
                && stage.IsConnected
                && (stage.Generation == fleet.Generation || fleet.LeavesAlone(stage))
            ) >= count;
        ControlLoop loop = Services.GetRequiredService<ControlLoop>();
        await loop.WaitAsync(InForce, timeout, CancellationToken.None);
        return loop.Read((fleet, _) => InForce(fleet));
    }

    public async Task EndAsync()
    {
        await _application.StopAsync();
        await _application.DisposeAsync();
    }

    /// <summary>Frees the port and the slaves at once. What hangs on a database that is out of reach ends by itself.</summary>
    public async Task AbandonAsync()
    {
        Services.GetRequiredService<ControllerStore>().Close();
        _application.Lifetime.StopApplication();
        await Services.GetRequiredService<IServer>().StopAsync(new CancellationToken(canceled: true));
        _ = Task.Run(EndAsync);
    }

    private static WebApplicationBuilder CreateBuilder(IPEndPoint endpoint, ServerCertificate? tls, ILogger log)
    {
        // The empty builder reads no settings, so no environment variable can open another port.
        WebApplicationBuilder builder = WebApplication.CreateEmptyBuilder(
            new WebApplicationOptions { ContentRootPath = AppContext.BaseDirectory }
        );
        builder
            .WebHost.UseKestrelCore()
            .ConfigureKestrel(kestrel =>
            {
                kestrel.Listen(endpoint, listener =>
                {
                    if (tls is null)
                    {
                        listener.Use(CleartextHttp2.ServeAsync);
                    }
                    else
                    {
                        listener.UseHttps(
                            new HttpsConnectionAdapterOptions
                            {
                                ServerCertificate = tls.Own,
                                ServerCertificateChain = tls.Chain,
                            }
                        );
                    }
                });
                (kestrel.AddServerHeader, kestrel.AllowAlternateSchemes) = (false, tls is null);
                kestrel.Limits.MaxRequestBodySize = ControllerAddress.MessageBytes;
                kestrel.Limits.Http2.KeepAlivePingDelay = TimeSpan.FromSeconds(5);
            });
        builder
            .Logging.AddProvider(new ServiceFaults(log))
            .AddFilter(
                (category, level) =>
                    level >= LogLevel.Error && category?.StartsWith("Grpc", StringComparison.Ordinal) == true
            );
        builder
            .Services.AddGrpc(grpc => grpc.Interceptors.Add<Refusals>())
            .AddJsonTranscoding()
            .AddServiceOptions<AdministrationService>(grpc =>
                grpc.MaxReceiveMessageSize = ControllerAddress.MessageBytes
            )
            .AddServiceOptions<ImportService>(grpc => grpc.MaxReceiveMessageSize = ControllerAddress.MessageBytes)
            .AddServiceOptions<StageControlService>(grpc => grpc.MaxReceiveMessageSize = SlaveLimits.MessageBytes)
            .AddServiceOptions<EnrolmentService>(grpc => grpc.MaxReceiveMessageSize = EnrolmentService.MessageBytes);
        builder.Services.Configure<HostOptions>(host => host.ShutdownTimeout = TimeSpan.FromSeconds(2));
        builder.Services.AddSingleton<IHostLifetime, CallerLifetime>().AddGate();
        return builder;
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
