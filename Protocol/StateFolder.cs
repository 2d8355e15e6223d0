using System.Runtime.Versioning;
using System.Security.AccessControl;
using System.Security.Principal;

namespace IOFlow.Protocol;

/// <summary>The folder in which a controller or a slave keeps what must outlive it.</summary>
public static class StateFolder
{
    /// <summary>Creates the folder, private to its owner, and holds it for one service until disposed.</summary>
    public static IDisposable Claim(string folder, string service)
    {
        CreatePrivate(folder);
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
            created.SetAccessControl(PrivateAcl());
        }
        else
        {
            created.UnixFileMode = UnixFileMode.UserRead | UnixFileMode.UserWrite | UnixFileMode.UserExecute;
        }
    }

    /// <summary>A crash leaves the old content or the new, never a part.</summary>
    public static void Replace(string path, ReadOnlySpan<byte> content)
    {
        string temporary = $"{path}.new";
        using (FileStream file = File.Create(temporary))
        {
            file.Write(content);
            file.Flush(flushToDisk: true);
        }

        File.Move(temporary, path, overwrite: true);
    }

    // Nothing is inherited, since %ProgramData% lets every user add files.
    [SupportedOSPlatform("windows")]
    private static DirectorySecurity PrivateAcl()
    {
        using WindowsIdentity creator = WindowsIdentity.GetCurrent();
        DirectorySecurity acl = new();
        acl.SetAccessRuleProtection(isProtected: true, preserveInheritance: false);
        SecurityIdentifier[] accounts =
        [
            new(WellKnownSidType.LocalSystemSid, null),
            new(WellKnownSidType.BuiltinAdministratorsSid, null),
            creator.User!,
        ];
        foreach (SecurityIdentifier account in accounts)
        {
            acl.AddAccessRule(
                new FileSystemAccessRule(
                    account,
                    FileSystemRights.FullControl,
                    InheritanceFlags.ContainerInherit | InheritanceFlags.ObjectInherit,
                    PropagationFlags.None,
                    AccessControlType.Allow
                )
            );
        }

        return acl;
    }
}
