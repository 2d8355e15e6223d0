namespace IOFlow.Slave.Scanning;

/// <summary>A slave's scanners, and the threads that serve its stages with them.</summary>
/// <param name="accounts">The identities as which the scanners do their own IO.</param>
internal sealed class ScanService(ScanOptions options, IReadOnlyList<string> accounts, TimeProvider time) : IDisposable
{
    private readonly VerdictCache _cache = new();

    public IEnumerable<string> Names => options.Scanners.Select(scanner => scanner.Name);

    public IReadOnlyList<string> Accounts => accounts;

    /// <summary>Runs until it is cancelled or a thread faults. A thread that a scanner holds up is not waited for.</summary>
    /// <param name="hops">The stage's next hops.</param>
    public async Task ServeAsync(IStage stage, List<string> hops, ScanAlerts alerts, CancellationToken cancellation)
    {
        void Work(Scanner scanner)
        {
            using IScanEngine engine = scanner.CreateEngine();
            new ScanWorker(
                scanner.Name,
                hops.LastIndexOf(scanner.Name),
                engine,
                _cache,
                alerts,
                time,
                cancellation
            ).Run(stage.OpenScanChannel);
        }

        IEnumerable<Task> workers =
            from scanner in options.Scanners
            from connection in Enumerable.Range(0, options.Connections)
            select Task.Factory.StartNew(
                () => Work(scanner),
                cancellation,
                TaskCreationOptions.LongRunning,
                TaskScheduler.Default
            );
        await await Task.WhenAny([Task.Delay(Timeout.Infinite, cancellation), .. workers]);
        cancellation.ThrowIfCancellationRequested();
    }

    public void Dispose() => _cache.Dispose();
}
