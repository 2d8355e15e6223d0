using System.CommandLine;
using System.CommandLine.Parsing;
using Grpc.Core;
using IOFlow.Protocol;
using IOFlow.Protocol.Admin;

namespace IOFlow.Cli;

/// <summary>How a command finds its controller.</summary>
internal static class ControllerOptions
{
    public static Option<Uri?> Url { get; } =
        new("--controller")
        {
            Description =
                $"The controller's URL. Default: IOFLOW_CONTROLLER, or else loopback port {ControllerAddress.DefaultPort}.",
            HelpName = "URL",
            CustomParser = result => Checked(result, () => ControllerAddress.Parse(result.Tokens[0].Value)),
        };

    public static Option<string?> State { get; } =
        new("--state") { Description = "Use the controller that runs with this state folder.", HelpName = "DIR" };

    /// <summary>For a controller that takes the connection and never answers.</summary>
    public static CallOptions Patience(TimeSpan extra = default) =>
        new(deadline: DateTime.UtcNow + TimeSpan.FromMinutes(1) + extra);

    public static Administration.AdministrationClient Connect(ParseResult arguments) =>
        new(ControllerAddress.Connect(Find(arguments)));

    public static Uri FromUrlOrEnvironment(ParseResult arguments) =>
        arguments.GetValue(Url)
        ?? (
            Environment.GetEnvironmentVariable("IOFLOW_CONTROLLER") is { Length: > 0 } text
                ? ControllerAddress.Parse(text)
                : ControllerAddress.OnLoopback(ControllerAddress.DefaultPort)
        );

    public static string Explain(RpcException error, ParseResult arguments) =>
        error.StatusCode is StatusCode.NotFound or StatusCode.FailedPrecondition
            ? error.Status.Detail
            : $"no answer from the controller ({error.Status.DebugException?.GetBaseException().Message ?? error.StatusCode.ToString()}) at {Describe(arguments)}; is it running?";

    /// <summary>Turns a refusal of an argument's value into a usage error.</summary>
    public static T? Checked<T>(ArgumentResult result, Func<T> parse)
    {
        try
        {
            return parse();
        }
        catch (IOFlowException error)
        {
            result.AddError(error.Message);
            return default;
        }
    }

    private static string Describe(ParseResult arguments) =>
        arguments.GetValue(Url) is null && arguments.GetValue(State) is { } folder
            ? $"the address in {folder}"
            : $"{FromUrlOrEnvironment(arguments)}";

    private static Uri Find(ParseResult arguments)
    {
        if (arguments.GetValue(Url) is not null || arguments.GetValue(State) is not { } folder)
        {
            return FromUrlOrEnvironment(arguments);
        }

        try
        {
            return ControllerAddress.Parse(File.ReadAllText(ControllerAddress.FileIn(folder)));
        }
        catch (IOException error) when (error is FileNotFoundException or DirectoryNotFoundException)
        {
            throw new IOFlowException($"no controller is running with the state folder {folder}", error);
        }
    }
}
