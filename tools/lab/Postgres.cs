namespace IOFlow.Lab;

/// <summary>A PostgreSQL server of the deployment's own, on a socket in its folder or at an address in a namespace.</summary>
public sealed class Postgres(Deployment lab, NetworkNamespace? network = null, string address = "")
{
    private readonly string _folder = lab.PathOf("postgres");

    /// <summary>The folder of the newest version that Debian has installed.</summary>
    public static string Programs { get; } =
        (Directory.Exists("/usr/lib/postgresql") ? Directory.GetDirectories("/usr/lib/postgresql") : [])
            .Select(version => $"{version}/bin")
            .Where(programs => File.Exists($"{programs}/postgres"))
            .Max()
        ?? "/usr/lib/postgresql/bin";

    public Child Server { get; private set; } = null!;

    public string ConnectionString =>
        $"Host={(network is null ? _folder : address)};Database=postgres;Username=postgres";

    // It refuses to run as root.
    private static string[] AsItsUser =>
        Environment.IsPrivilegedProcess ? ["--reuid=postgres", "--regid=postgres", "--clear-groups"] : [];

    /// <summary>Returns when it takes connections. The first start makes the database.</summary>
    public async Task<Postgres> StartAsync()
    {
        if (!Directory.Exists(_folder))
        {
            await lab.RunAsync(
                "install",
                ["-d", .. Environment.IsPrivilegedProcess ? ["-o", "postgres"] : Array.Empty<string>(), _folder]
            );
            await lab.RunAsync(
                "setpriv",
                [
                    .. AsItsUser,
                    $"{Programs}/initdb",
                    "--no-sync",
                    "--no-locale",
                    "-EUTF8",
                    "-Atrust",
                    "-Upostgres",
                    _folder,
                ]
            );
            await File.AppendAllTextAsync($"{_folder}/pg_hba.conf", "host all all samenet trust\n");
        }

        string[] command = [.. AsItsUser, $"{Programs}/postgres", "-D", _folder, "-k", _folder, "-h", address];
        Server = network?.Start(["setpriv", .. command]) ?? lab.Start("setpriv", command);
        await lab.UntilAsync(Server, () =>
            Server.Errors.Contains("ready to accept connections", StringComparison.Ordinal)
        );
        return this;
    }
}
