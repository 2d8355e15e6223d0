using System.Threading.RateLimiting;
using Grpc.Core;
using Microsoft.AspNetCore.Authorization;
using Microsoft.AspNetCore.Builder;
using Microsoft.AspNetCore.Http;
using Microsoft.Extensions.DependencyInjection;

namespace IOFlow.Controller.Access;

/// <summary>What every request passes before its body is read: authentication, a limit on its rate, and authorization.</summary>
internal static class Gate
{
    public const int CallsPerSecond = 500;
    public const int StrangersCallsPerSecond = 20;

    /// <summary>This many seconds' worth may come at once.</summary>
    public const int BurstSeconds = 4;

    public static IServiceCollection AddGate(this IServiceCollection services) =>
        services
            .AddAuthenticationCore(options =>
                options.AddScheme<BearerHandler>(options.DefaultScheme = BearerHandler.Scheme, null)
            )
            .AddAuthorization(options =>
                options.FallbackPolicy = new AuthorizationPolicyBuilder().RequireRole(Roles.Administrator).Build()
            )
            // The framework's own middleware never disposes of its limiter, whose timer would outlive each term.
            .AddSingleton(_ => PartitionedRateLimiter.Create<HttpContext, string>(PartitionOf));

    public static void UseGate(this WebApplication application)
    {
        PartitionedRateLimiter<HttpContext> limiter = application.Services.GetRequiredService<
            PartitionedRateLimiter<HttpContext>
        >();
        application.UseAuthentication();
        application.Use(
            (context, next) =>
            {
                using RateLimitLease lease = limiter.AttemptAcquire(context);
                return lease.IsAcquired
                    ? next(context)
                    : BearerHandler.RefuseAsync(
                        context,
                        StatusCodes.Status429TooManyRequests,
                        StatusCode.ResourceExhausted,
                        $"too many calls: a token may make {CallsPerSecond} a second, and an address with no valid one {StrangersCallsPerSecond}"
                    );
            }
        );
        application.UseAuthorization();
    }

    private static RateLimitPartition<string> PartitionOf(HttpContext context)
    {
        string? name = context.User.Identity?.Name;
        int rate = name is null ? StrangersCallsPerSecond : CallsPerSecond;
        return RateLimitPartition.GetTokenBucketLimiter(name ?? $" {context.Connection.RemoteIpAddress}", _ => new()
        {
            TokenLimit = rate * BurstSeconds,
            TokensPerPeriod = rate / 10,
            ReplenishmentPeriod = TimeSpan.FromMilliseconds(100),
        });
    }
}
