using System.CommandLine;
using System.Net;
using IOFlow.Controller;
using IOFlow.Protocol;
using IOFlow.Slave.Setup;

namespace IOFlow.Cli;

/// <summary>Where a controller listens, how it proves who it is, and where its database is.</summary>
internal static class ListenerOptions
{
    public static Option<ushort> Port { get; } =
        new("--port")
        {
            Description = "The controller's port; 0 takes any free one.",
            HelpName = "N",
            DefaultValueFactory = _ => ControllerAddress.DefaultPort,
        };

    public static Option<IPAddress?> Listen { get; } =
        new("--listen")
        {
            Description = "The address to listen at, with TLS; 0.0.0.0 or :: for all. Default: loopback, without.",
            HelpName = "ADDRESS",
            CustomParser = result => ControllerOptions.Checked(result, () => ParseAddress(result.Tokens[0].Value)),
        };

    public static Option<string?> Certificate { get; } =
        new("--certificate")
        {
            Description =
                "PKCS #12, or PEM with --key; any password is in IOFLOW_CERTIFICATE_PASSWORD. Default: one that the controller makes.",
            HelpName = "FILE",
        };

    public static Option<string?> Key { get; } =
        new("--key") { Description = "The private key of a PEM certificate.", HelpName = "FILE" };

    public static Option<string?> Database { get; } =
        new("--database")
        {
            Description =
                "PostgreSQL, for an active and a standby controller: 'Host=db1;Database=ioflow;Username=ioflow'. Default: IOFLOW_DATABASE, or else SQLite.",
            HelpName = "CONNECTION",
        };

    public static string? DatabaseOf(ParseResult arguments) =>
        arguments.GetValue(Database) ?? ControllerOptions.Variable("IOFLOW_DATABASE");

    /// <summary>Or else the one that set-up has given this state folder.</summary>
    public static string? DatabaseOf(ParseResult arguments, string stateFolder) =>
        DatabaseOf(arguments) ?? SetupSettings.DatabaseIn(stateFolder);

    public static ControllerSettings Of(ParseResult arguments, string stateFolder, string? postgres) =>
        new()
        {
            StateFolder = stateFolder,
            Port = arguments.GetValue(Port),
            Listen = arguments.GetValue(Listen) ?? IPAddress.Loopback,
            CertificateFile = arguments.GetValue(Certificate)
                ?? (arguments.GetValue(Key) is null ? null : throw new IOFlowException("--key needs --certificate")),
            KeyFile = arguments.GetValue(Key),
            CertificatePassword = ControllerOptions.Variable("IOFLOW_CERTIFICATE_PASSWORD"),
            Postgres = postgres,
        };

    private static IPAddress ParseAddress(string text) =>
        IPEndPoint.TryParse(text, out IPEndPoint? given) && given.Port == 0 && text.AsSpan().ContainsAny('.', ':')
            ? given.Address
            : throw new IOFlowException(
                $"'{text}' is not an IP address like 10.0.1.7 or 0.0.0.0; the port goes in --port"
            );
}
