using System.Net;
using System.Security.Cryptography;
using System.Security.Cryptography.X509Certificates;
using System.Text;
using Grpc.AspNetCore.Server;
using Grpc.Core;
using Grpc.Net.Client;
using IOFlow.Controller.Access;
using IOFlow.Protocol;
using IOFlow.Protocol.Access;
using Microsoft.AspNetCore.Routing;
using Microsoft.Extensions.DependencyInjection;

namespace IOFlow.Tests.Controller;

public sealed class AccessTests : ServedTest
{
    private const string Reading = "administrator reader";
    private const string Anyone = "anyone";

    /// <summary>Who may use each route, by its gRPC method or else its path. Any other is for administrators alone.</summary>
    private static readonly Dictionary<string, string> Opened = new()
    {
        ["Greet"] = "administrator reader host join",
        ["Join"] = "administrator join",
        ["Attach"] = "host",
        ["Export"] = Reading,
        ["ListFlows"] = Reading,
        ["Explain"] = Reading,
        ["GetStatus"] = Reading,
        ["ListAlerts"] = Reading,
        ["ListUsage"] = Reading,
        ["GetTopology"] = Reading,
        ["ExportTopology"] = Reading,
        ["ListHistory"] = Reading,
        ["GetOverview"] = Reading,
        ["/metrics"] = Reading,
        ["/health/live"] = Anyone,
        ["/health/ready"] = Anyone,
        ["/"] = Anyone,
        ["/dashboard/{file}"] = Anyone,
    };

    [Fact]
    public async Task EveryRoute_WithNoWrongExpiredRevokedOrLesserToken_Refuses()
    {
        (string Role, string? Token)[] callers =
        [
            ("", null),
            ("", "nonsense"),
            ("", Secret.New()),
            ("", TokenOf("administrator", "expired", seconds: 60)),
            ("", TokenOf("administrator", "revoked")),
            ("", Join("gone")),
            ("join", TokenOf("join")),
            ("host", Join("hv1")),
            ("reader", TokenOf("reader", "reader")),
            ("administrator", TokenOf("administrator", "administrator")),
        ];
        Admin.RevokeToken(new() { Name = "revoked" });
        Admin.RevokeToken(new() { Name = "host/gone" });
        Clock.Step = TimeSpan.FromSeconds(61);
        RouteEndpoint[] routes =
        [
            .. Service.Services.GetRequiredService<EndpointDataSource>().Endpoints.Cast<RouteEndpoint>(),
        ];
        Assert.Empty(Opened.Keys.Except(routes.Select(NameOf)));

        using HttpClient client = new() { BaseAddress = Service.Access!.Addresses[0] };
        foreach (RouteEndpoint route in routes)
        {
            string path = route.RoutePattern.RawText!;
            string[] roles = Opened.GetValueOrDefault(NameOf(route), "administrator").Split(' ');
            foreach ((string role, string? token) in callers)
            {
                HttpStatusCode status = await StatusOfAsync(client, route, token);
                string outcome = status is HttpStatusCode.Unauthorized or HttpStatusCode.Forbidden
                    ? $"{status}"
                    : "admitted";
                Assert.Equal(
                    (
                        path,
                        role,
                        roles.Intersect([role, Anyone]).Any() ? "admitted"
                        : role.Length == 0 ? "Unauthorized"
                        : "Forbidden"
                    ),
                    (path, role, outcome)
                );
            }
        }
    }

    [Fact]
    public async Task Secrets_AreInNoDatabaseLogOrHistory_AndTheLocalOneIsItsOwnersAlone()
    {
        string join = TokenOf("join");
        string[] secrets = [LocalToken, join, Join("hv1", join), TokenOf("reader", "ann")];
        Refusal(StatusCode.PermissionDenied, () => Apply("", secrets[3]));
        string said = $"{Admin.ListHistory(new())}{Admin.ListTokens(new())}";
        await StopAsync();

        string[] files = Directory.GetFiles(State);
        said +=
            string.Concat(Log.Entries)
            + string.Concat(
                files.Where(file => !file.EndsWith("admin.token", StringComparison.Ordinal)).Select(File.ReadAllText)
            );
        Assert.Contains("host/hv1", said);
        Assert.All(secrets, secret => Assert.DoesNotContain(secret[7..], said, StringComparison.OrdinalIgnoreCase));
        Assert.All(OperatingSystem.IsWindows() ? [] : new[] { "admin.token", "ioflow.db" }, file =>
            Assert.Equal(
                UnixFileMode.UserRead | UnixFileMode.UserWrite,
                File.GetUnixFileMode(Path.Combine(State, file))
            )
        );
    }

    [Fact]
    public void Join_WithATokenThatManyHave_NeitherTakesOverAHostNorUndoesItsRevocation()
    {
        string shared = TokenOf("join");
        string first = Join("hv1", shared);
        Join("hv1", shared, first);
        Assert.Contains(
            "has joined already",
            Refusal(StatusCode.PermissionDenied, () => Join("HV1", shared)).Status.Detail
        );

        Refusal(StatusCode.PermissionDenied, () => Join("hv1.contoso.com", shared));
        Admin.RevokeToken(new() { Name = "host/hv1" });
        Assert.Contains("revoked after", Refusal(StatusCode.PermissionDenied, () => Join("hv1", shared)).Status.Detail);
        string own = TokenOf("join", host: "hv1");
        Refusal(StatusCode.PermissionDenied, () => Join("hv2", own));
        Refusal(StatusCode.AlreadyExists, () => Join("hv1", own, first));
        string second = Join("hv1", own);

        Assert.Equal("host/hv1", Greet(second).Name);
        Refusal(StatusCode.Unauthenticated, () => Greet(first));
        Refusal(StatusCode.PermissionDenied, () => Join("hv1", own));
        Clock.Step = TimeSpan.FromHours(1);
        Assert.Contains("is expired", Refusal(StatusCode.Unauthenticated, () => Join("hv2", shared)).Status.Detail);
    }

    [Theory]
    [InlineData("host", "a", 0, "the role must be")]
    [InlineData("reader", "", 0, "needs a name")]
    [InlineData("reader", "host/hv1", 0, "needs a name")]
    [InlineData("reader", "LOCAL", 0, "already")]
    [InlineData("join", "", 700_000, "7 days")]
    public void CreateToken_OnWrongTerms_SaysWhy(string role, string name, uint seconds, string message) =>
        Assert.Contains(
            message,
            Refusal(StatusCode.FailedPrecondition, () => TokenOf(role, name, seconds)).Status.Detail
        );

    [Fact]
    public async Task LocalToken_ThatOthersCouldReadOrHavePlanted_IsNotUsed()
    {
        Assert.SkipWhen(OperatingSystem.IsWindows(), "files have no modes here");
        string exposed = LocalToken;
        File.SetUnixFileMode(ControllerAccess.TokenFileIn(State), (UnixFileMode)0b110_100_100);

        await StartAsync();

        Refusal(StatusCode.Unauthenticated, () => Greet(exposed));
        File.SetUnixFileMode(State, (UnixFileMode)0b111_111_111);
        Assert.Contains(
            "any account can write",
            (await Assert.ThrowsAsync<IOFlowException>(() => StartAsync())).Message
        );
    }

    [Fact]
    public async Task Tokens_AfterARestart_AreAsTheyWere()
    {
        (string kept, string revoked) = (TokenOf("reader", "kept"), TokenOf("reader", "revoked"));
        Admin.RevokeToken(new() { Name = "REVOKED" });

        await StartAsync();

        Assert.Equal("reader", Greet(kept).Role);
        Assert.Contains("is revoked", Refusal(StatusCode.Unauthenticated, () => Greet(revoked)).Status.Detail);
    }

    [Fact]
    public void Calls_PastTheirRateOrSize_AreRefusedAndOthersAreNot()
    {
        Enrolment.EnrolmentClient stranger = new(Connect(Secret.New()));
        int calls = 0;
        while (Assert.Throws<RpcException>(() => stranger.Greet(new())).StatusCode == StatusCode.Unauthenticated)
        {
            Assert.InRange(++calls, 0, 10_000);
        }

        Assert.InRange(calls, Gate.StrangersCallsPerSecond * Gate.BurstSeconds, 10_000);
        Assert.Equal("local", Greet(LocalToken).Name);
        Refusal(StatusCode.ResourceExhausted, () => Join(new string('x', 5000)));
    }

    [Theory]
    [InlineData(true)]
    [InlineData(false)]
    public async Task Tls_WithTheAdministratorsCertificate_ServesOnlyThoseWhoKnowItsFingerprint(bool pem)
    {
        using RSA key = RSA.Create(2048);
        using X509Certificate2 own = new CertificateRequest(
            "CN=qos1",
            key,
            HashAlgorithmName.SHA256,
            RSASignaturePadding.Pkcs1
        ).CreateSelfSigned(Sample.Now.AddYears(-9), Sample.Now.AddYears(99));
        File.WriteAllBytes(
            PathOf("own"),
            pem ? Encoding.ASCII.GetBytes(own.ExportCertificatePem()) : own.Export(X509ContentType.Pkcs12, "secret")
        );
        File.WriteAllText(PathOf("key"), key.ExportPkcs8PrivateKeyPem());

        await StartAsync(
            new()
            {
                StateFolder = State,
                CertificateFile = PathOf("own"),
                KeyFile = pem ? PathOf("key") : null,
                CertificatePassword = pem ? null : "secret",
            }
        );

        Uri address = Service.Access!.Addresses[0];
        string? Failure(Uri at, params string[] fingerprints)
        {
            using GrpcChannel channel = new ControllerAccess([at], fingerprints).Connect(at, LocalToken);
            return Record.Exception(() => new Enrolment.EnrolmentClient(channel).Greet(new())) is RpcException error
                ? ControllerAccess.CauseOf(error)
                : null;
        }

        Assert.Null(
            Failure(address, Fingerprint.Parse(BitConverter.ToString(SHA256.HashData(own.RawData)).Replace('-', ':')))
        );
        Assert.Contains("not the one given", Failure(address, new string('0', 64)));
        Assert.Contains("does not trust", Failure(address));
        Assert.NotNull(Failure(ControllerAddress.OnLoopback(address.Port)));
    }

    [Theory]
    [InlineData("qos1, qos2:9000", "https://qos1:7461/ https://qos2:9000/")]
    [InlineData("localhost:5,https://[fd00::1]", "http://localhost:5/ https://[fd00::1]:7461/")]
    [InlineData("https://qos1:443/", "https://qos1/")]
    [InlineData("http://qos1:7461", "http://qos1:7461 is not on loopback, so it must be https")]
    public void Addresses_OffLoopback_AreNeverInTheClear(string text, string expected)
    {
        string? parsed = null;
        Exception? refusal = Record.Exception(() => parsed = string.Join<Uri>(' ', ControllerAddress.Parse(text)));
        Assert.Equal(expected, parsed ?? refusal!.Message);
    }

    private static string NameOf(RouteEndpoint route) =>
        route.Metadata.GetMetadata<GrpcMethodMetadata>()?.Method.Name ?? route.RoutePattern.RawText!;

    private static async Task<HttpStatusCode> StatusOfAsync(HttpClient client, RouteEndpoint route, string? token)
    {
        string method = route.Metadata.GetMetadata<HttpMethodMetadata>()?.HttpMethods[0] ?? "POST";
        while (true)
        {
            using HttpRequestMessage request = new(
                new HttpMethod(method),
                route.RoutePattern.RawText!.Replace("{", "").Replace("}", "")
            )
            {
                Version = HttpVersion.Version20,
                VersionPolicy = HttpVersionPolicy.RequestVersionExact,
                Headers = { Authorization = token is null ? null : new("Bearer", token) },
                Content = new ByteArrayContent(new byte[5]) { Headers = { ContentType = new("application/grpc") } },
            };
            using HttpResponseMessage response = await client.SendAsync(request);
            if (response.StatusCode != HttpStatusCode.TooManyRequests)
            {
                return response.StatusCode;
            }

            await Task.Delay(100);
        }
    }

    private GreetReply Greet(string token) => new Enrolment.EnrolmentClient(Connect(token)).Greet(new());
}
