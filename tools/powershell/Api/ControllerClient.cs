using System.Collections.Concurrent;
using System.Net.Security;
using System.Runtime.InteropServices;
using System.Security.Authentication;
using System.Security.Cryptography;
using System.Security.Cryptography.X509Certificates;
using System.Text;
using Newtonsoft.Json;

namespace IOFlow.PowerShell;

/// <summary>Calls the active controller's JSON routes.</summary>
internal sealed class ControllerClient : IDisposable
{
    public const string Conflict = "Conflict";

    private static readonly TimeSpan AnswerPatience = TimeSpan.FromMinutes(1);
    private static readonly TimeSpan RetryPeriod = TimeSpan.FromMilliseconds(200);

    /// <summary>A failover takes less.</summary>
    private static readonly TimeSpan SearchPatience = TimeSpan.FromSeconds(8);

    private readonly ConcurrentDictionary<string, string> _distrusted = new(StringComparer.OrdinalIgnoreCase);
    private readonly HttpClient _http;

    public ControllerClient(ControllerAccess access)
    {
        Access = access;
        Active = access.Addresses[0];
        HttpClientHandler handler = new()
        {
            UseProxy = false,
            AllowAutoRedirect = false,
            ServerCertificateCustomValidationCallback = IsTrusted,
        };
        if (RuntimeInformation.FrameworkDescription.StartsWith(".NET Framework", StringComparison.Ordinal))
        {
            // Windows PowerShell's default can be TLS 1.0.
            handler.SslProtocols = SslProtocols.Tls12;
        }

        _http = new HttpClient(handler)
        {
            Timeout = Timeout.InfiniteTimeSpan,
            DefaultRequestHeaders = { Authorization = new("Bearer", access.Token), ExpectContinue = false },
        };
    }

    public ControllerAccess Access { get; }

    public Uri Active { get; private set; }

    /// <summary>The controller's clock at its last answer, to the second. This machine's may be wrong.</summary>
    public DateTimeOffset Now { get; private set; }

    public JToken Get(string route, CancellationToken stop) => Send(HttpMethod.Get, route, null, stop);

    /// <param name="wait">How long the controller has been asked to wait for the stages.</param>
    public JToken Send(HttpMethod method, string route, JObject? body, CancellationToken stop, TimeSpan wait = default)
    {
        if (Access.Addresses.Length > 1)
        {
            Active = Task.Run(() => FindActiveAsync(stop), stop).GetAwaiter().GetResult();
        }

        return Task.Run(() => SendAsync(Active, method, route, body, AnswerPatience + wait, stop), stop)
            .GetAwaiter()
            .GetResult();
    }

    public void Dispose() => _http.Dispose();

    // The codes are gRPC's.
    private static Failure FailureOf(JToken error)
    {
        string message = error.Text("message");
        return error.Whole("code") switch
        {
            5 => Failure.NotFound(message),
            7 => new("AccessDenied", ErrorCategory.PermissionDenied, message),
            10 => new(Conflict, ErrorCategory.ResourceBusy, message),
            14 => Failure.Unreachable(message),
            16 => new("Unauthenticated", ErrorCategory.AuthenticationError, message),
            _ => Failure.Refused(message),
        };
    }

    /// <summary>Greets all the addresses side by side, so that one that is silent delays nothing.</summary>
    private async Task<Uri> FindActiveAsync(CancellationToken stop)
    {
        using CancellationTokenSource over = CancellationTokenSource.CreateLinkedTokenSource(stop);
        over.CancelAfter(SearchPatience);
        CancellationToken ended = over.Token;
        ConcurrentDictionary<Uri, string> causes = new();
        async Task<Uri> GreetAsync(Uri address)
        {
            while (true)
            {
                try
                {
                    await SendAsync(address, HttpMethod.Get, "greeting", null, AnswerPatience, ended);
                    return address;
                }
                catch (Failure failure) when (failure.Category != ErrorCategory.AuthenticationError)
                {
                    causes[address] = failure.Message;
                    await Task.Delay(RetryPeriod, ended);
                }
            }
        }

        try
        {
            return await await Task.WhenAny(Access.Addresses.Select(GreetAsync));
        }
        catch (OperationCanceledException) when (!stop.IsCancellationRequested)
        {
            IEnumerable<string> each = Access.Addresses.Select(address =>
                causes.GetOrAdd(address, $"No answer from {address}.")
            );
            throw Failure.Unreachable($"No controller is active. {string.Join(" ", each)}");
        }
        finally
        {
            over.Cancel();
        }
    }

    private async Task<JToken> SendAsync(
        Uri address,
        HttpMethod method,
        string route,
        JObject? body,
        TimeSpan patience,
        CancellationToken stop
    )
    {
        using CancellationTokenSource over = CancellationTokenSource.CreateLinkedTokenSource(stop);
        over.CancelAfter(patience);
        using HttpRequestMessage request = new(method, new Uri(address, $"v1/{route}"))
        {
            Content = body is null ? null : new StringContent(body.ToLine(), Encoding.UTF8, "application/json"),
        };
        try
        {
            using HttpResponseMessage response = await _http.SendAsync(request, over.Token);
            string text = await response.Content.ReadAsStringAsync();
            if (response.Content.Headers.ContentType?.MediaType != "application/json")
            {
                throw Failure.Unreachable(
                    $"{address} answered HTTP {(int)response.StatusCode} with no JSON; it is no controller, or an older one."
                );
            }

            Now = response.Headers.Date ?? DateTimeOffset.UtcNow;
            return response.IsSuccessStatusCode ? Json.Parse(text) : throw FailureOf(Json.Parse(text));
        }
        catch (HttpRequestException) when (_distrusted.TryRemove(address.Authority, out string? reason))
        {
            throw new Failure(
                "Untrusted",
                ErrorCategory.SecurityError,
                $"Refusing the controller at {address}: {reason}."
            );
        }
        catch (Exception error) when (error is HttpRequestException or OperationCanceledException or JsonException)
        {
            stop.ThrowIfCancellationRequested();
            string cause = error is OperationCanceledException ? "timed out" : error.GetBaseException().Message;
            string doubt = body is null ? "" : " The change may or may not be stored.";
            throw Failure.Unreachable($"No answer from the controller at {address} ({cause}).{doubt}");
        }
    }

    private bool IsTrusted(HttpRequestMessage request, X509Certificate2? shown, X509Chain chain, SslPolicyErrors errors)
    {
        using SHA256 hash = SHA256.Create();
        string fingerprint = BitConverter
            .ToString(hash.ComputeHash(shown?.RawData ?? []))
            .Replace("-", "")
            .ToLowerInvariant();
        bool isPinned = Access.Fingerprints.Length > 0;
        if (isPinned ? Access.Fingerprints.Contains(fingerprint) : errors == SslPolicyErrors.None)
        {
            return true;
        }

        _distrusted[request.RequestUri.Authority] = isPinned
            ? $"its certificate has the fingerprint {fingerprint}, and not the one given"
            : $"this machine does not trust its certificate ({errors}); give -Fingerprint";
        return false;
    }
}
