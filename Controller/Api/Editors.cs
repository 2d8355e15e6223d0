using Grpc.Core;

namespace IOFlow.Controller.Api;

/// <summary>Who last changed each document. Used under the lock that changes take.</summary>
internal sealed class Editors((string Policies, string Topology) stored)
{
    public Authorship Policies { get; } = new("policy set", "ioflow export", stored.Policies);

    public Authorship Topology { get; } = new("topology", "ioflow topology export", stored.Topology);
}

/// <summary>A file may replace a document if its sender wrote that document, or has exported it since.</summary>
internal sealed class Authorship(string document, string export, string author)
{
    private readonly HashSet<string> _readers = [];
    private string _author = author;

    /// <summary>An edit made in place is in nobody's file, not even its author's.</summary>
    public static string OfEdit(string who) => $"{who}, with a cmdlet, 'ioflow ceiling' or a rollback";

    public void NoteExport(string who) => _readers.Add(who);

    public void NoteChange(string by)
    {
        _author = by;
        _readers.Clear();
    }

    /// <summary>Null if nothing would be lost.</summary>
    public string? Conflict(string who) =>
        _author.Length == 0 || _author == who || _readers.Contains(who)
            ? null
            : $"the {document} was last changed by {_author}; merge your file with '{export}', or overwrite that with --force";

    public static RpcException Refusal(string conflict) => new(new Status(StatusCode.Aborted, conflict));
}
