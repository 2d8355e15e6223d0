using System.Buffers;
using System.IO.Pipelines;
using System.Security.Cryptography.X509Certificates;
using Microsoft.AspNetCore.Connections;
using Microsoft.AspNetCore.Connections.Features;
using Microsoft.AspNetCore.Http.Features;
using Microsoft.AspNetCore.Server.Kestrel.Core.Features;

namespace IOFlow.Controller;

/// <summary>
/// Lets gRPC and browsers share a port that has no TLS. Kestrel tells HTTP/2 from HTTP/1.1 only by what TLS has
/// negotiated, so a connection that opens with HTTP/2's preface is given that result.
/// </summary>
internal sealed class CleartextHttp2 : ITlsConnectionFeature, ITlsApplicationProtocolFeature
{
    private static readonly TimeSpan Patience = TimeSpan.FromSeconds(10);

    public X509Certificate2? ClientCertificate { get; set; }

    public ReadOnlyMemory<byte> ApplicationProtocol { get; } = "h2"u8.ToArray();

    public static async Task ServeAsync(ConnectionContext connection, ConnectionDelegate next)
    {
        PipeReader input = connection.Transport.Input;
        using (CancellationTokenSource patience = new(Patience))
        using (patience.Token.Register(input.CancelPendingRead))
        using (
            connection
                .Features.Get<IConnectionLifetimeNotificationFeature>()
                ?.ConnectionClosedRequested.Register(input.CancelPendingRead)
        )
        {
            ReadResult start = await input.ReadAtLeastAsync(3);
            if (start.IsCanceled)
            {
                return;
            }

            if (new SequenceReader<byte>(start.Buffer).IsNext("PRI"u8))
            {
                CleartextHttp2 negotiated = new();
                connection.Features.Set<ITlsConnectionFeature>(negotiated);
                connection.Features.Set<ITlsApplicationProtocolFeature>(negotiated);
            }

            input.AdvanceTo(start.Buffer.Start);
        }

        await next(connection);
    }

    public Task<X509Certificate2?> GetClientCertificateAsync(CancellationToken cancellationToken) =>
        Task.FromResult(ClientCertificate);
}
