using System.Collections.Concurrent;
using Microsoft.Extensions.Logging;

namespace IOFlow.Tests.Slave;

internal sealed class RecordedLog : ILogger
{
    public ConcurrentQueue<(EventId Id, LogLevel Level, string Message)> Entries { get; } = [];

    public string[] Warnings =>
        [.. Entries.Where(entry => entry.Level >= LogLevel.Warning).Select(entry => entry.Message)];

    public IDisposable? BeginScope<TState>(TState state)
        where TState : notnull => null;

    public bool IsEnabled(LogLevel logLevel) => true;

    public void Log<TState>(
        LogLevel logLevel,
        EventId eventId,
        TState state,
        Exception? exception,
        Func<TState, Exception?, string> formatter
    ) => Entries.Enqueue((eventId, logLevel, formatter(state, exception)));
}
