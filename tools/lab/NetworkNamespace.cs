namespace IOFlow.Lab;

/// <summary>A network namespace. It has no name, and so ends with the deployment's processes.</summary>
public sealed class NetworkNamespace
{
    private readonly Deployment _lab;
    private readonly Child _holder;

    private NetworkNamespace(Deployment lab, Child holder) => (_lab, _holder) = (lab, holder);

    public int Id => _holder.Id;

    public static async Task<NetworkNamespace> CreateAsync(Deployment lab)
    {
        Child holder = lab.Start("unshare", "--net", "sh", "-c", "ip link set lo up && echo ready && exec sleep 1d");
        await lab.ReadyAsync(holder);
        return new NetworkNamespace(lab, holder);
    }

    public Child Start(params string[] command) => _lab.Start("nsenter", Entering(command));

    public Task<string> RunAsync(params string[] command) => _lab.RunAsync("nsenter", Entering(command));

    private string[] Entering(string[] command) => ["--target", $"{Id}", "--net", .. command];
}
