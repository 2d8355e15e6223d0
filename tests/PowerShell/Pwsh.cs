using System.Reflection;
using IOFlow.Lab;
using IOFlow.Tests.Installer;

namespace IOFlow.Tests.PowerShell;

/// <summary>The PowerShell 7 that the build uses.</summary>
internal static class Pwsh
{
    public static string Pester { get; } =
        typeof(Pwsh)
            .Assembly.GetCustomAttributes<AssemblyMetadataAttribute>()
            .Single(metadata => metadata.Key == "Pester")
            .Value!;

    /// <param name="script">From the root of the checkout.</param>
    public static Child StartPwsh(this Deployment lab, string script, params string[] arguments) =>
        lab.Start(
            "env",
            [
                "--chdir",
                Packages.Checkout,
                "--unset=IOFLOW_JOIN",
                $"PATH={Deployment.Programs}:{Environment.GetEnvironmentVariable("PATH")}",
                "TZ=Asia/Kolkata",
                "NO_COLOR=1",
                .. "dotnet tool run pwsh -- -NoProfile -NonInteractive -File".Split(' '),
                script,
                .. arguments,
            ]
        );
}
