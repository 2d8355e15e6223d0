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

    /// <summary>A folder that already holds files keeps its mode: others may depend on it.</summary>
    public static void CreatePrivate(string folder)
    {
        DirectoryInfo created = Directory.CreateDirectory(folder);
        if (!OperatingSystem.IsWindows() && !created.EnumerateFileSystemInfos().Any())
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
}
