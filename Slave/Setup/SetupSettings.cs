using System.Collections.Immutable;
using System.Text;
using IOFlow.Protocol;

namespace IOFlow.Slave.Setup;

/// <summary>What a machine was set up with, by the names of the options. It outlives an upgrade.</summary>
public sealed class SetupSettings
{
    /// <summary>Removes a setting, since Windows Installer cannot tell an empty property from an absent one.</summary>
    public const string Unset = "none";

    internal const string Key = @"SOFTWARE\IOFlow";

    /// <summary>It may have a password, so it is in a private file and on no command line.</summary>
    private const string Database = "database";

    private readonly ImmutableSortedDictionary<string, string> _values;

    private SetupSettings(ImmutableSortedDictionary<string, string> values) => _values = values;

    /// <summary>The options that go to the slave as they are.</summary>
    public static IReadOnlyList<string> OfSlave { get; } =
    ["controller", "fingerprint", "host", "account", "scanner", "probes"];

    /// <summary>The options that go to the controller as they are.</summary>
    public static IReadOnlyList<string> OfController { get; } = ["listen", "port", "certificate", "key"];

    internal static SetupSettings Empty { get; } = new(ImmutableSortedDictionary<string, string>.Empty);

    internal MachineRoles Roles => RoleNames.Parse(this["roles"] ?? "tools");

    internal bool HasSlave => (Roles & MachineRoles.Stages) != 0;

    internal bool HasController => Roles.HasFlag(MachineRoles.Controller);

    internal bool HasNetworkDriver =>
        this["network-driver"]?.ToLowerInvariant() switch
        {
            null or "no" => false,
            "yes" => HasSlave,
            string other => throw new IOFlowException($"the network driver's setting is yes or no, not '{other}'"),
        };

    internal string[] SlaveArguments => ["slave", "--service", .. Arguments(OfSlave)];

    /// <summary>Unlike a controller in a console, an installed one is there for other machines.</summary>
    internal string[] ControllerArguments =>
        ["controller", "--service", .. With([new("listen", this["listen"] ?? "::")]).Arguments(OfController)];

    internal string? this[string name] => _values.GetValueOrDefault(name);

    /// <summary>The PostgreSQL connection that set-up has left in a controller's state folder, or null.</summary>
    public static string? DatabaseIn(string stateFolder) =>
        File.Exists(DatabaseFileIn(stateFolder)) ? File.ReadAllText(DatabaseFileIn(stateFolder)) : null;

    internal static SetupSettings Load(ISystem system, string controllerFolder) =>
        Empty.With(
            system
                .Names(Key)
                .Select(name => KeyValuePair.Create(name, system.Read(Key, name)?.ToString()))
                .Append(new(Database, DatabaseIn(controllerFolder)))
        );

    /// <summary>A null value leaves that setting as it is.</summary>
    internal SetupSettings With(IEnumerable<KeyValuePair<string, string?>> changes) =>
        new(changes.Aggregate(_values, (values, change) => change.Value is null ? values
                : change.Value.Equals(Unset, StringComparison.OrdinalIgnoreCase) ? values.Remove(change.Key)
                : values.SetItem(change.Key, change.Value)));

    internal void Save(ISystem system)
    {
        foreach (string name in system.Names(Key).Union(_values.Keys).Where(name => name != Database).ToList())
        {
            system.Write(Key, name, this[name]);
        }

        if (!_values.Keys.Any(name => name != Database))
        {
            system.DeleteKey(Key);
        }
    }

    internal void SaveDatabase(string controllerFolder)
    {
        if (this[Database] is { } connection)
        {
            StateFolder.CreatePrivate(controllerFolder);
            StateFolder.Replace(DatabaseFileIn(controllerFolder), Encoding.UTF8.GetBytes(connection));
        }
        else if (Directory.Exists(controllerFolder))
        {
            File.Delete(DatabaseFileIn(controllerFolder));
        }
    }

    private static string DatabaseFileIn(string stateFolder) => Path.Combine(stateFolder, "database.connection");

    // With '=', a value that looks like an option stays a value.
    private IEnumerable<string> Arguments(IEnumerable<string> names) =>
        from name in names
        where this[name] is not null
        from value in name == "scanner" ? this[name]!.Split(',', StringSplitOptions.TrimEntries) : [this[name]!]
        select $"--{name}={value}";
}
