using System.Runtime.Versioning;
using System.Security.AccessControl;
using System.Security.Principal;
using System.Text;

namespace IOFlow.Protocol;

/// <summary>The folder in which a controller or a slave keeps what must outlive it.</summary>
public static class StateFolder
{
    private const UnixFileMode OwnerOnly = UnixFileMode.UserRead | UnixFileMode.UserWrite;

    /// <summary>Where an installed controller or slave keeps its state.</summary>
    public static string DefaultOf(string service) =>
        OperatingSystem.IsWindows()
            ? Path.Combine(
                Environment.GetFolderPath(Environment.SpecialFolder.CommonApplicationData),
                "IOFlow",
                service
            )
            : "/var/lib/ioflow";

    /// <summary>Creates the folder, private to its owner, and holds it for one service until disposed.</summary>
    public static IDisposable Claim(string folder, string service)
    {
        CreatePrivate(folder);
        if (Tampering(new DirectoryInfo(folder)) is { } cause)
        {
            throw new IOFlowException(
                $"{folder} cannot be a state folder: {cause}, and could put a token of its own there"
            );
        }

        try
        {
            return new FileStream(
                Path.Combine(folder, $"{service}.lock"),
                FileMode.OpenOrCreate,
                FileAccess.Write,
                FileShare.None
            );
        }
        catch (IOException error)
        {
            throw new IOFlowException($"another {service} may be using {folder}: {error.Message}", error);
        }
    }

    /// <summary>A folder that already holds files keeps its mode or ACL: others may depend on it.</summary>
    public static void CreatePrivate(string folder)
    {
        DirectoryInfo created = Directory.CreateDirectory(folder);
        if (created.EnumerateFileSystemInfos().Any())
        {
            return;
        }

        if (OperatingSystem.IsWindows())
        {
            created.SetAccessControl(PrivateAcl(new DirectorySecurity()));
        }
        else
        {
            created.UnixFileMode = OwnerOnly | UnixFileMode.UserExecute;
        }
    }

    /// <summary>A crash leaves the old content or the new, never a part. Only the owner can read it.</summary>
    public static void Replace(string path, ReadOnlySpan<byte> content)
    {
        string temporary = $"{path}.new";
        File.Delete(temporary);
        using (FileStream file = CreatePrivateFile(temporary))
        {
            file.Write(content);
            file.Flush(flushToDisk: true);
        }

        File.Move(temporary, path, overwrite: true);
    }

    /// <summary>Writes nothing if the file has the line already, so that a full disk is no obstacle.</summary>
    public static void KeepLine(string path, string line)
    {
        if (!File.Exists(path) || File.ReadAllText(path) != $"{line}\n")
        {
            Replace(path, Encoding.UTF8.GetBytes($"{line}\n"));
        }
    }

    /// <summary>On Windows, <see cref="Claim"/> has checked who made it.</summary>
    public static bool IsPrivate(string path) =>
        OperatingSystem.IsWindows()
        || (File.GetUnixFileMode(path) & (UnixFileMode.GroupRead | UnixFileMode.OtherRead)) == 0;

    /// <summary>It must not exist.</summary>
    public static FileStream CreatePrivateFile(string path) =>
        OperatingSystem.IsWindows()
            ? new FileInfo(path).Create(
                FileMode.CreateNew,
                FileSystemRights.Write,
                FileShare.None,
                4096,
                FileOptions.None,
                PrivateAcl(new FileSecurity())
            )
            : new FileStream(
                path,
                new FileStreamOptions
                {
                    Mode = FileMode.CreateNew,
                    Access = FileAccess.Write,
                    UnixCreateMode = OwnerOnly,
                }
            );

    /// <summary>Creates it if need be.</summary>
    public static void MakePrivateFile(string path)
    {
        if (!File.Exists(path))
        {
            CreatePrivateFile(path).Dispose();
        }
        else if (OperatingSystem.IsWindows())
        {
            new FileInfo(path).SetAccessControl(PrivateAcl(new FileSecurity()));
        }
        else
        {
            File.SetUnixFileMode(path, OwnerOnly);
        }
    }

    // Any user can make a folder in %ProgramData% before the service does.
    private static string? Tampering(DirectoryInfo folder) =>
        OperatingSystem.IsWindows() ? ForeignOwner(folder)
        : folder.UnixFileMode.HasFlag(UnixFileMode.OtherWrite) ? "any account can write to it"
        : null;

    [SupportedOSPlatform("windows")]
    private static string? ForeignOwner(DirectoryInfo folder)
    {
        List<IdentityReference?> owners =
        [
            folder.GetAccessControl(AccessControlSections.Owner).GetOwner(typeof(SecurityIdentifier)),
        ];
        foreach (FileInfo token in folder.GetFiles("*.token"))
        {
            owners.Add(token.GetAccessControl(AccessControlSections.Owner).GetOwner(typeof(SecurityIdentifier)));
        }

        return owners.Except(Trusted()).FirstOrDefault() is { } owner
            ? $"the account {owner} owns it or a token in it"
            : null;
    }

    [SupportedOSPlatform("windows")]
    private static SecurityIdentifier[] Trusted()
    {
        using WindowsIdentity own = WindowsIdentity.GetCurrent();
        return
        [
            new(WellKnownSidType.LocalSystemSid, null),
            new(WellKnownSidType.BuiltinAdministratorsSid, null),
            own.User!,
        ];
    }

    // Nothing is inherited, since %ProgramData% lets every user add files.
    [SupportedOSPlatform("windows")]
    private static T PrivateAcl<T>(T acl)
        where T : FileSystemSecurity
    {
        acl.SetAccessRuleProtection(isProtected: true, preserveInheritance: false);
        foreach (SecurityIdentifier account in Trusted())
        {
            acl.AddAccessRule(
                new FileSystemAccessRule(
                    account,
                    FileSystemRights.FullControl,
                    acl is DirectorySecurity
                        ? InheritanceFlags.ContainerInherit | InheritanceFlags.ObjectInherit
                        : InheritanceFlags.None,
                    PropagationFlags.None,
                    AccessControlType.Allow
                )
            );
        }

        return acl;
    }
}
