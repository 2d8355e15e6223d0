using System.CommandLine;
using IOFlow.Protocol.Admin;

namespace IOFlow.Cli;

internal static class TokenCommands
{
    private const int MostDays = 3650;

    public static Command Create() => new("token", "Say who may use the controller.") { New(), List(), Revoke() };

    private static Command New()
    {
        Argument<string?> name = new("NAME")
        {
            Description = "Whose it is, for the history. A join token needs none.",
            Arity = ArgumentArity.ZeroOrOne,
        };
        Option<string> role = new("--role") { Description = "join admits hosts.", Required = true };
        role.AcceptOnlyFromAmong("administrator", "reader", "join");
        Option<TimeSpan?> life = new("--for")
        {
            Description =
                "For how long it is valid: 30m, 12h, 90d. Default: an hour for a join token, and no end for others.",
            HelpName = "T",
            CustomParser = result =>
                ControllerOptions.Checked<TimeSpan?>(result, () => Duration.Parse(result.Tokens[0].Value, MostDays)),
        };
        Option<string?> host = new("--host")
        {
            Description = "A join token for this host only, which may have joined before.",
            HelpName = "NAME",
        };
        Command command = new("create", "Make a token, and print it. It cannot be shown again.")
        {
            name,
            role,
            life,
            host,
            Output.Json,
            ControllerOptions.All,
        };
        command.SetAction(
            async (arguments, _) =>
            {
                CreateTokenRequest request = new()
                {
                    Name = arguments.GetValue(name) ?? "",
                    Role = arguments.GetRequiredValue(role),
                    LifetimeSeconds = arguments.GetValue(life) is { } span ? (uint)Math.Max(1, span.TotalSeconds) : 0,
                    Host = arguments.GetValue(host) ?? "",
                };
                CreateTokenReply reply = await ControllerOptions
                    .Connect(arguments)
                    .CreateTokenAsync(request, ControllerOptions.Patience());
                if (arguments.GetValue(Output.Json))
                {
                    Output.WriteJson(reply);
                    return;
                }

                Output.Result(reply.Secret);
                Output.Message(
                    $"Token {reply.Token.Name}{(reply.Token.Expires.Length > 0 ? $", until {reply.Token.Expires}" : "")}. Fingerprint: {reply.Fingerprint}"
                );
            }
        );
        return command;
    }

    private static Command List()
    {
        Command command = new("list", "List the tokens, those of hosts included.")
        {
            Output.Json,
            ControllerOptions.All,
        };
        command.SetAction(
            async (arguments, _) =>
            {
                ListTokensReply reply = await ControllerOptions
                    .Connect(arguments)
                    .ListTokensAsync(new(), ControllerOptions.Patience());
                if (arguments.GetValue(Output.Json))
                {
                    Output.WriteJson(reply);
                    return;
                }

                Output.Write(
                    Output.Table(
                        ["NAME", "ROLE", "STATUS", "CREATED", "EXPIRES", "FOR HOST"],
                        reply.Tokens.Select(token =>
                            (string[])[token.Name, token.Role, token.Status, token.Created, token.Expires, token.Host]
                        )
                    )
                );
            }
        );
        return command;
    }

    private static Command Revoke()
    {
        Argument<string> name = new("NAME") { Description = "As 'ioflow token list' shows it; for a host, host/NAME." };
        Command command = new("revoke", "End a token at once. A host keeps the rules that it has.")
        {
            name,
            ControllerOptions.All,
        };
        command.SetAction(
            async (arguments, _) =>
            {
                RevokeTokenRequest request = new() { Name = arguments.GetRequiredValue(name) };
                Token token = await ControllerOptions
                    .Connect(arguments)
                    .RevokeTokenAsync(request, ControllerOptions.Patience());
                Output.Result($"Revoked {token.Name}.");
            }
        );
        return command;
    }
}
