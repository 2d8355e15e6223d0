using IOFlow.Controller.Access;
using IOFlow.Controller.Stages;
using IOFlow.Controller.Store;
using IOFlow.Protocol;
using Microsoft.AspNetCore.Authorization;
using Microsoft.AspNetCore.Builder;
using Microsoft.AspNetCore.Http;
using Microsoft.Extensions.DependencyInjection;

namespace IOFlow.Controller.Monitoring;

internal static class MonitoringRoutes
{
    private static readonly TimeSpan LongestRound = TimeSpan.FromSeconds(30);

    public static void MapMonitoring(this WebApplication application)
    {
        application.MapGrpcService<MonitoringService>();
        application
            .MapGet("/metrics", MetricsAsync)
            .RequireAuthorization(new AuthorizeAttribute { Roles = Roles.Reading });

        // Load balancers have no token, so these say nothing but yes or no.
        application.MapGet("/health/live", context => AnswerAsync(context, true)).AllowAnonymous();
        application
            .MapGet("/health/ready", context => AnswerAsync(context, IsReady(context.RequestServices)))
            .AllowAnonymous();
    }

    private static Task MetricsAsync(HttpContext context)
    {
        Watch watch = context.RequestServices.GetRequiredService<Watch>();
        context.Response.ContentType = Prometheus.PrometheusConstants.TextContentTypeWithVersionAndEncoding;
        return new Exposition(
            watch.Look(),
            watch.Active,
            context.RequestServices.GetRequiredService<ControlLoop>().Counts
        ).WriteAsync(context.Response.Body, context.RequestAborted);
    }

    private static Task AnswerAsync(HttpContext context, bool healthy)
    {
        context.Response.StatusCode = healthy ? StatusCodes.Status200OK : StatusCodes.Status503ServiceUnavailable;
        context.Response.ContentType = "text/plain";
        return context.Response.WriteAsync(healthy ? "Healthy\n" : "Unhealthy\n");
    }

    private static bool IsReady(IServiceProvider services)
    {
        try
        {
            services.GetRequiredService<ControllerStore>().CheckLead();
            return services.GetRequiredService<ControlLoop>().SinceLastRound < LongestRound;
        }
        catch (IOFlowException)
        {
            return false;
        }
    }
}
