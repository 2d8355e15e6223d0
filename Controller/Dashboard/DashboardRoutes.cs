using System.Reflection;
using Microsoft.AspNetCore.Builder;
using Microsoft.AspNetCore.Http;
using Microsoft.AspNetCore.StaticFiles;

namespace IOFlow.Controller.Dashboard;

/// <summary>The files of the folder site, which hold no data and so need no token. The page asks for one.</summary>
internal static class DashboardRoutes
{
    public static void MapDashboard(this WebApplication application)
    {
        application.MapGet("/", context => SendAsync(context, "index.html")).AllowAnonymous();
        application
            .MapGet("/dashboard/{file}", context => SendAsync(context, $"{context.Request.RouteValues["file"]}"))
            .AllowAnonymous();
    }

    private static async Task SendAsync(HttpContext context, string name)
    {
        await using Stream? file = Assembly.GetExecutingAssembly().GetManifestResourceStream(name);
        if (file is null || !new FileExtensionContentTypeProvider().TryGetContentType(name, out string? type))
        {
            context.Response.StatusCode = StatusCodes.Status404NotFound;
            return;
        }

        IHeaderDictionary headers = context.Response.Headers;
        (headers.ContentType, headers.CacheControl, headers.XContentTypeOptions) = (
            $"{type}; charset=utf-8",
            "no-cache",
            "nosniff"
        );
        headers.ContentSecurityPolicy =
            "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";
        await file.CopyToAsync(context.Response.Body, context.RequestAborted);
    }
}
