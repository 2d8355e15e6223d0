using System.Collections.Concurrent;
using System.CommandLine;
using System.CommandLine.Parsing;
using System.Security.Authentication;
using Grpc.Core;
using Grpc.Net.Client;
using IOFlow.Protocol;
using IOFlow.Protocol.Admin;

namespace IOFlow.Cli;

/// <summary>How a command finds its controller.</summary>
internal static class ControllerOptions
{
    /// <summary>A failover takes less.</summary>
    private static readonly TimeSpan SearchPatience = TimeSpan.FromSeconds(8);

    public static Option<Uri[]?> Url { get; } =
        new("--controller")
        {
            Description =
                $"The controller's URL, or several with commas. Default: IOFLOW_CONTROLLER, or else loopback port {ControllerAddress.DefaultPort}.",
            HelpName = "URL",
            CustomParser = result =>
                Checked(result, () =>
                    result.Tokens.SelectMany(token => ControllerAddress.Parse(token.Value)).ToArray()
                ),
        };

    public static Option<string[]?> Fingerprints { get; } =
        new("--fingerprint")
        {
            Description =
                "The SHA-256 of the controller's certificate. Default: IOFLOW_FINGERPRINT, or else this machine must trust it.",
            HelpName = "HEX",
            CustomParser = result =>
                Checked(result, () => result.Tokens.SelectMany(token => Fingerprint.Parse(token.Value)).ToArray()),
        };

    private static Option<string?> State { get; } =
        new("--state")
        {
            Description = "Use the controller that runs with this state folder, and its token.",
            HelpName = "DIR",
        };

    public static Option[] All => [Url, Fingerprints, State];

    /// <summary>Lets a command's initializer list <see cref="All"/>.</summary>
    public static void Add(this Command command, Option[] options) => Array.ForEach(options, command.Add);

    /// <summary>For a controller that takes the connection and never answers.</summary>
    public static CallOptions Patience(TimeSpan extra = default) =>
        new(deadline: DateTime.UtcNow + TimeSpan.FromMinutes(1) + extra);

    public static string? Variable(string name) =>
        Environment.GetEnvironmentVariable(name) is { Length: > 0 } text ? text : null;

    public static string? JoinToken(string? given) =>
        (given ?? Variable("IOFLOW_JOIN")) is { } token ? Secret.Parse(token, "the join token") : null;

    public static Administration.AdministrationClient Connect(ParseResult arguments)
    {
        (ControllerAccess access, string token) = Find(arguments);
        return new(
            access.Addresses is [Uri only]
                ? access.Connect(only, token)
                : SearchAsync(access, token).GetAwaiter().GetResult()
        );
    }

    public static ControllerAccess FromUrlOrEnvironment(ParseResult arguments) =>
        new(
            Named(arguments) ?? [ControllerAddress.OnLoopback(ControllerAddress.DefaultPort)],
            arguments.GetValue(Fingerprints) is { Length: > 0 } given
                ? given
                : Fingerprint.Parse(Variable("IOFLOW_FINGERPRINT") ?? "")
        );

    public static string Explain(RpcException error, ParseResult arguments) =>
        error.StatusCode
            is StatusCode.Unavailable
                or StatusCode.DeadlineExceeded
                or StatusCode.Cancelled
                or StatusCode.Internal
            ? error.Status.DebugException?.GetBaseException() is AuthenticationException distrust
                ? $"refusing the controller at {Describe(arguments)}: {distrust.Message}"
                : $"no answer from the controller ({ControllerAccess.CauseOf(error)}) at {Describe(arguments)}; is it running?"
            : ControllerAccess.CauseOf(error);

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

    private static Uri[]? Named(ParseResult arguments) =>
        arguments.GetValue(Url) is { Length: > 0 } given ? given
        : Variable("IOFLOW_CONTROLLER") is { } text ? ControllerAddress.Parse(text)
        : null;

    /// <summary>The state folder that has the controller's address, if that is where it comes from.</summary>
    private static string? FolderOf(ParseResult arguments) =>
        arguments.GetValue(Url) is { Length: > 0 } ? null
        : arguments.GetValue(State) is { } folder ? folder
        : Named(arguments) is null && Variable("IOFLOW_TOKEN") is null ? StateFolder.DefaultOf("controller")
        : null;

    private static string Describe(ParseResult arguments) =>
        FolderOf(arguments) is { } folder
            ? $"the address in {folder}"
            : string.Join(", ", FromUrlOrEnvironment(arguments).Addresses);

    private static (ControllerAccess, string Token) Find(ParseResult arguments)
    {
        const string Remedy = "set IOFLOW_TOKEN, or name a local controller's folder with --state";
        string? folder = FolderOf(arguments);
        string? keeper = folder ?? arguments.GetValue(State);
        try
        {
            return (
                folder is null ? FromUrlOrEnvironment(arguments) : ControllerAccess.In(folder),
                keeper is null
                    ? Secret.Parse(
                        Variable("IOFLOW_TOKEN") ?? throw new IOFlowException($"a token is needed; {Remedy}"),
                        "IOFLOW_TOKEN"
                    )
                    : ControllerAccess.TokenIn(keeper)
            );
        }
        catch (IOException error) when (error is FileNotFoundException or DirectoryNotFoundException)
        {
            string hint = arguments.GetValue(State) is null ? $"; {Remedy}" : "";
            throw new IOFlowException($"no controller is running with the state folder {keeper}{hint}", error);
        }
        catch (UnauthorizedAccessException error)
        {
            throw new IOFlowException(
                $"only the controller's account can read its token in {keeper}; run as that account, or set IOFLOW_TOKEN",
                error
            );
        }
    }

    private static async Task<GrpcChannel> SearchAsync(ControllerAccess access, string token)
    {
        using CancellationTokenSource patience = new(SearchPatience);
        ConcurrentDictionary<Uri, string> causes = new(
            access.Addresses.Distinct().Select(address => KeyValuePair.Create(address, "no answer"))
        );
        try
        {
            return await access.FindAsync(
                () => token,
                (address, error, _) =>
                {
                    causes[address] =
                        error.StatusCode == StatusCode.Unauthenticated ? throw error : ControllerAccess.CauseOf(error);
                    return Task.FromResult(false);
                },
                patience.Token
            );
        }
        catch (OperationCanceledException)
        {
            throw new IOFlowException(
                $"no controller is active: {string.Join("; ", access.Addresses.Select(address => $"{address}: {causes[address]}"))}"
            );
        }
    }
}
