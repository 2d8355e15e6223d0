using System.Security.Claims;
using Grpc.Core;
using IOFlow.Controller.Store;
using Microsoft.AspNetCore.Authentication;
using Microsoft.AspNetCore.Http;

namespace IOFlow.Controller.Access;

/// <summary>ASP.NET Core's authentication, for the tokens of <see cref="Credentials"/>.</summary>
internal sealed class BearerHandler(Credentials credentials) : IAuthenticationHandler
{
    public const string Scheme = "Bearer";

    private HttpContext _context = null!;
    private string _failure = "a token is needed";

    public static StoredCredential CallerOf(ServerCallContext call) =>
        call.GetHttpContext().Features.Get<StoredCredential>()!;

    /// <summary>With the cause where each kind of client looks for it.</summary>
    public static Task RefuseAsync(HttpContext context, int httpStatus, StatusCode code, string cause)
    {
        context.Response.StatusCode = httpStatus;
        context.Response.Headers.GrpcStatus = $"{(int)code}";
        context.Response.Headers.GrpcMessage = Uri.EscapeDataString(cause);
        return context.Request.ContentType?.StartsWith("application/grpc", StringComparison.Ordinal) == true
            ? Task.CompletedTask
            : context.Response.WriteAsJsonAsync(new { code = (int)code, message = cause });
    }

    public Task InitializeAsync(AuthenticationScheme scheme, HttpContext context)
    {
        _context = context;
        return Task.CompletedTask;
    }

    public Task<AuthenticateResult> AuthenticateAsync()
    {
        if (
            $"{_context.Request.Headers.Authorization}".Split(' ') is not [string scheme, string secret]
            || !scheme.Equals(Scheme, StringComparison.OrdinalIgnoreCase)
        )
        {
            return Task.FromResult(AuthenticateResult.NoResult());
        }

        StoredCredential? found = credentials.Find(secret);
        if (found is null || !credentials.IsValid(found))
        {
            _failure = found is null
                ? "the controller does not know this token"
                : $"the token '{found.Name}' is {credentials.StatusOf(found).ToLowerInvariant()}";
            return Task.FromResult(AuthenticateResult.Fail(_failure));
        }

        _context.Features.Set(found);
        ClaimsIdentity identity = new([new(ClaimTypes.Name, found.Name), new(ClaimTypes.Role, found.Role)], Scheme);
        return Task.FromResult(
            AuthenticateResult.Success(new AuthenticationTicket(new ClaimsPrincipal(identity), Scheme))
        );
    }

    public Task ChallengeAsync(AuthenticationProperties? properties)
    {
        _context.Response.Headers.WWWAuthenticate = Scheme;
        return RefuseAsync(_context, StatusCodes.Status401Unauthorized, StatusCode.Unauthenticated, _failure);
    }

    public Task ForbidAsync(AuthenticationProperties? properties) =>
        RefuseAsync(
            _context,
            StatusCodes.Status403Forbidden,
            StatusCode.PermissionDenied,
            $"a token with the role '{_context.Features.Get<StoredCredential>()?.Role}' may not do this"
        );
}
