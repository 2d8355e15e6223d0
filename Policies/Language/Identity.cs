using System.Buffers.Binary;

namespace IOFlow.Policies.Language;

/// <summary>Who opened a file, as a stage says it: a Hyper-V VM's SID, another SID, or "uid:2001" on Linux.</summary>
public static class Identity
{
    private const string VmPrefix = "S-1-5-83-1-";

    /// <summary>Hyper-V runs a VM under a SID made of its id's bytes.</summary>
    public static string OfVm(Guid id)
    {
        byte[] bytes = id.ToByteArray();
        uint Word(int place) => BinaryPrimitives.ReadUInt32LittleEndian(bytes.AsSpan(4 * place));
        return $"{VmPrefix}{Word(0)}-{Word(1)}-{Word(2)}-{Word(3)}";
    }

    public static bool IsSid(string text) => text.StartsWith("S-1-", StringComparison.OrdinalIgnoreCase);

    public static bool IsVmSid(string text) => text.StartsWith(VmPrefix, StringComparison.OrdinalIgnoreCase);

    /// <summary>A uid is both a VM and an account.</summary>
    public static bool IsVm(string identity) => IsVmSid(identity) || (identity.Length > 0 && !IsSid(identity));

    public static bool IsAccount(string identity) => identity.Length > 0 && !IsVmSid(identity);
}
