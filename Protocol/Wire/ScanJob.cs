namespace IOFlow.Protocol.Wire;

public enum ScanOccasion
{
    Open,
    Write,
    Close,
}

public enum ScanAnswer
{
    /// <summary>No verdict yet: the stage sends the data from an offset on.</summary>
    More,
    Clean,
    Found,
    Failed,
}

/// <summary>A scan that a stage has handed out (docs/stage-api.md).</summary>
/// <param name="IsStrict">Its request is denied if the scan fails.</param>
/// <param name="TimeLeft">Until the stage gives up on it.</param>
/// <param name="Before">What lies next to a write in its file, and is scanned with it.</param>
/// <param name="Chunk">The part of the data that came with this reply, in the reply's buffer.</param>
public sealed record ScanJob(
    uint Device,
    ulong Id,
    ScanOccasion Occasion,
    bool IsStrict,
    TimeSpan TimeLeft,
    int Length,
    string Vm,
    string Host,
    string File,
    ReadOnlyMemory<byte> Before,
    ReadOnlyMemory<byte> After,
    ReadOnlyMemory<byte> Chunk
)
{
    /// <summary>A chunk of 1 MB and its header.</summary>
    public const int ReplyBytes = (1024 + 16) * 1024;

    /// <summary>Null if the reply has no scan. Throws <see cref="IOException"/> if it is cut short.</summary>
    public static ScanJob? Read(byte[] reply, int length)
    {
        if (length <= sizeof(uint))
        {
            return null;
        }

        using BinaryReader fields = new(new MemoryStream(reply, 0, length));
        fields.ReadUInt32();
        long end = sizeof(uint) + (long)fields.ReadUInt32();
        return (WireRecord)fields.ReadUInt16() != WireRecord.ScanToDo || end > length
            ? throw new IOException("the stage's reply is not a scan")
            : new ScanJob(
                fields.ReadUInt32(),
                fields.ReadUInt64(),
                (ScanOccasion)fields.ReadByte(),
                fields.ReadBoolean(),
                TimeSpan.FromTicks(fields.ReadInt64() / 100),
                fields.ReadInt32(),
                StageReply.ReadText(fields),
                StageReply.ReadText(fields),
                StageReply.ReadText(fields),
                fields.ReadBytes(fields.ReadUInt16()),
                fields.ReadBytes(fields.ReadUInt16()),
                reply.AsMemory((int)end..length)
            );
    }
}
