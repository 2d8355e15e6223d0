using System.Diagnostics;
using System.Runtime.Versioning;
using Microsoft.Extensions.Logging;

namespace IOFlow.Cli;

/// <summary>Writes to the Application log. Unlike the framework's provider, it never throws at its caller.</summary>
[SupportedOSPlatform("windows")]
internal sealed class EventLogger : ILogger
{
    private const string Source = "IOFlow";
    private const int LongestMessage = 30_000;

    public IDisposable? BeginScope<TState>(TState state)
        where TState : notnull => null;

    public bool IsEnabled(LogLevel logLevel) => logLevel >= LogLevel.Information;

    public void Log<TState>(
        LogLevel logLevel,
        EventId eventId,
        TState state,
        Exception? exception,
        Func<TState, Exception?, string> formatter
    )
    {
        if (!IsEnabled(logLevel))
        {
            return;
        }

        string message = formatter(state, exception);
        EventLogEntryType type = logLevel switch
        {
            LogLevel.Information => EventLogEntryType.Information,
            LogLevel.Warning => EventLogEntryType.Warning,
            _ => EventLogEntryType.Error,
        };
        try
        {
            EventLog.WriteEntry(Source, message[..Math.Min(message.Length, LongestMessage)], type, eventId.Id);
        }
        catch (SystemException)
        {
            // A full or stopped Event Log is no reason to stop governing IO.
            Output.Message(message);
        }
    }
}
