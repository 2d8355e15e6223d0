using System.Collections.Concurrent;
using System.Text.RegularExpressions;
using Grpc.Core;
using IOFlow.Controller.Api;
using IOFlow.Controller.Store;
using IOFlow.Protocol;
using IOFlow.Protocol.Admin;

namespace IOFlow.Controller.Access;

/// <summary>The tokens that this controller knows. Looking one up takes no lock and no database.</summary>
internal sealed partial class Credentials
{
    /// <summary>The token in the state folder.</summary>
    public const string Local = "local";

    private const int Most = 20_000;
    private static readonly TimeSpan JoinLife = TimeSpan.FromHours(1);
    private static readonly TimeSpan LongestJoinLife = TimeSpan.FromDays(7);

    /// <summary>For so long after its end a token is still listed, and its user told why it fails.</summary>
    private static readonly TimeSpan Afterlife = TimeSpan.FromDays(30);

    private readonly ConcurrentDictionary<string, StoredCredential> _byHash = [];
    private readonly ConcurrentDictionary<string, StoredCredential> _byName = new(StringComparer.OrdinalIgnoreCase);
    private readonly object _oneChange = new();
    private readonly ControllerStore _store;
    private readonly TimeProvider _time;

    public Credentials(ControllerStore store, string localSecret, TimeProvider time)
    {
        (_store, _time) = (store, time);
        store.Credentials().ForEach(each => _byHash[each.Hash] = _byName[each.Name] = each);
        _byHash[HashOf(localSecret)] = new(Local, Roles.Administrator, HashOf(localSecret), "", 0, null);
    }

    public IEnumerable<Token> All =>
        _byName.Values.Select(Describe).OrderBy(token => token.Name, StringComparer.OrdinalIgnoreCase);

    public IEnumerable<string> Hosts =>
        _byName.Values.Where(each => each is { Role: Roles.Host, RevokedAt: null }).Select(each => each.Host);

    private long Now => _time.GetUtcNow().ToUnixTimeMilliseconds();

    public StoredCredential? Find(string secret) => _byHash.GetValueOrDefault(HashOf(secret));

    /// <summary>Valid, Expired or Revoked; as it is now, and not as when it was found.</summary>
    public string StatusOf(StoredCredential credential) =>
        _byHash.GetValueOrDefault(credential.Hash) is not { RevokedAt: null } ? "Revoked"
        : credential.ExpiresUnixMs <= Now ? "Expired"
        : "Valid";

    public bool IsValid(StoredCredential credential) => StatusOf(credential) == "Valid";

    public (string Secret, Token Token) Create(CreateTokenRequest request, StoredCredential caller)
    {
        bool isJoin = request.Role == Roles.Join;
        string name = isJoin && request.Name.Length == 0 ? $"join-{Guid.NewGuid():N}"[..13] : request.Name;
        TimeSpan? life =
            request.LifetimeSeconds > 0 ? TimeSpan.FromSeconds(request.LifetimeSeconds)
            : isJoin ? JoinLife
            : null;
        Require(
            isJoin || request.Role is Roles.Administrator or Roles.Reader,
            "the role must be administrator, reader or join"
        );
        Require(TokenName().IsMatch(name), "a token needs a name of up to 64 letters, digits and . _ - @ \\");
        Require(!isJoin || life <= LongestJoinLife, $"a join token lasts {LongestJoinLife.Days} days at most");
        Require(
            request.Host.Length == 0 || (isJoin && HostName().IsMatch(request.Host)),
            "only a join token can name a host, and only a valid one"
        );
        lock (_oneChange)
        {
            Require(
                !name.Equals(Local, StringComparison.OrdinalIgnoreCase)
                    && !(_byName.TryGetValue(name, out StoredCredential? same) && IsValid(same)),
                $"there is a token named '{name}' already"
            );
            string secret = Secret.New();
            StoredCredential made = new(
                name,
                request.Role,
                HashOf(secret),
                request.Host,
                Now,
                Now + (long?)life?.TotalMilliseconds
            );
            string terms =
                $"{(life is null ? "" : $", until {TextOf(made.ExpiresUnixMs)}")}{(made.Host.Length > 0 ? $", for {made.Host}" : "")}";
            return (
                secret,
                Describe(
                    Save(id => made with { CreatedAt = id }, caller, "token", $"+ token {name}: {made.Role}{terms}")
                )
            );
        }
    }

    public void Join(string host, byte[] secretHash, StoredCredential caller)
    {
        Require(HostName().IsMatch(host), "a host's name must be 1 to 255 letters, digits and . _ -");
        Require(secretHash.Length == 32, "the secret's hash must be a SHA-256");
        (string name, string hash) = ($"host/{host}", Convert.ToHexString(secretHash));
        lock (_oneChange)
        {
            StoredCredential? before = _byName.GetValueOrDefault(name);
            if (before is { RevokedAt: null } && before.Hash == hash)
            {
                return;
            }

            bool IsNamesake(string other) =>
                !other.Equals(host, StringComparison.OrdinalIgnoreCase)
                && Policies
                    .Language.HostName.FirstLabel(other)
                    .Equals(Policies.Language.HostName.FirstLabel(host), StringComparison.OrdinalIgnoreCase);

            // A token that many hosts have seen must not take over one of them, nor undo a revocation.
            bool isForIt = caller.Host.Equals(host, StringComparison.OrdinalIgnoreCase);
            string? refusal =
                caller.Role == Roles.Administrator ? null
                : caller.Host.Length > 0 && !isForIt ? $"this join token is for {caller.Host} only"
                : !isForIt && Hosts.FirstOrDefault(IsNamesake) is { } namesake
                    ? $"policies cannot tell {host} from {namesake}, which has joined; if that is meant, make a join token with --host {host}"
                : before?.RevokedAt > caller.CreatedAt ? $"{host} was revoked after this join token was made"
                : before is { RevokedAt: null } && (!isForIt || before.CreatedAt > caller.CreatedAt)
                    ? $"{host} has joined already; to replace its token, use 'ioflow token create --role join --host {host}'"
                : null;
            if (refusal is not null || _byHash.ContainsKey(hash))
            {
                throw new RpcException(
                    refusal is null
                        ? new Status(StatusCode.AlreadyExists, "that secret has been used")
                        : new Status(StatusCode.PermissionDenied, refusal)
                );
            }

            Save(
                id => new StoredCredential(name, Roles.Host, hash, host, Now, null, id),
                caller,
                "join",
                $"{(before is null ? '+' : '~')} token {name}"
            );
        }
    }

    public Token Revoke(string name, StoredCredential caller)
    {
        lock (_oneChange)
        {
            Require(
                !name.Equals(Local, StringComparison.OrdinalIgnoreCase),
                "to replace the local token, delete admin.token and restart the controller"
            );
            StoredCredential found = _byName.GetValueOrDefault(name)
                ?? throw Refusals.NotFound($"there is no token '{name}'; see 'ioflow token list'");
            return Describe(
                found.RevokedAt is null
                    ? Save(id => found with { RevokedAt = id }, caller, "revoke", $"- token {found.Name}")
                    : found
            );
        }
    }

    private static string HashOf(string secret) => Convert.ToHexString(Secret.Hash(secret));

    private static string TextOf(long? unixMs) =>
        unixMs is { } time ? Audit.TextOf(DateTimeOffset.FromUnixTimeMilliseconds(time)) : "";

    private static void Require(bool condition, string message)
    {
        if (!condition)
        {
            throw new IOFlowException(message);
        }
    }

    [GeneratedRegex(@"\A[\w.@\\-]{1,64}\z")]
    private static partial Regex TokenName();

    [GeneratedRegex(@"\A[\w.-]{1,255}\z")]
    private static partial Regex HostName();

    private Token Describe(StoredCredential credential) =>
        new()
        {
            Name = credential.Name,
            Role = credential.Role,
            Status = StatusOf(credential),
            Created = TextOf(credential.CreatedUnixMs),
            Expires = TextOf(credential.ExpiresUnixMs),
            Host = credential.Role == Roles.Join ? credential.Host : "",
        };

    private StoredCredential Save(
        Func<long, StoredCredential> row,
        StoredCredential caller,
        string action,
        string change
    )
    {
        string name = row(0).Name;
        List<StoredCredential> dropped =
        [
            .. _byName.Values.Where(each =>
                each.Name.Equals(name, StringComparison.OrdinalIgnoreCase)
                || (each.Role == Roles.Join && each.ExpiresUnixMs < Now - Afterlife.TotalMilliseconds)
            ),
        ];
        Require(_byName.Count - dropped.Count < Most, $"there are {Most:N0} tokens, which is the limit");
        StoredCredential saved = _store.SaveCredential(
            row,
            dropped.ConvertAll(each => each.Name),
            Audit.Entry(_time.GetUtcNow(), caller.Name, action, change)
        );
        foreach (StoredCredential old in dropped)
        {
            _ = _byHash.TryRemove(old.Hash, out _) & _byName.TryRemove(old.Name, out _);
        }

        return _byHash[saved.Hash] = _byName[saved.Name] = saved;
    }
}
