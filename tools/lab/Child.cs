using System.Diagnostics;
using System.Runtime.InteropServices;
using System.Text;

namespace IOFlow.Lab;

public enum Signal
{
    Interrupt = 2,
    Quit = 3,
    Kill = 9,
    User1 = 10,
    Terminate = 15,
    Continue = 18,
    Stop = 19,
}

/// <summary>A process that the lab started, and what it has printed.</summary>
public sealed class Child : IDisposable
{
    private readonly Process _process;
    private readonly StringBuilder _output = new();
    private readonly StringBuilder _errors = new();

    public Child(string program, IEnumerable<string> arguments, string folder = "/")
    {
        _process = Process.Start(
            new ProcessStartInfo(program, arguments)
            {
                RedirectStandardInput = true,
                RedirectStandardOutput = true,
                RedirectStandardError = true,
                WorkingDirectory = folder,
            }
        )!;
        _process.StandardInput.Close();
        Exited = WaitAsync();
    }

    public int Id => _process.Id;

    /// <summary>The exit code, once all output has been read.</summary>
    public Task<int> Exited { get; }

    public string Output => Read(_output);

    public string Errors => Read(_errors);

    public static void Send(int processId, Signal signal) => _ = Kill(processId, (int)signal);

    public void Send(Signal signal)
    {
        if (!_process.HasExited)
        {
            Send(Id, signal);
        }
    }

    public Task<int> StopAsync(Signal signal = Signal.Terminate)
    {
        Send(signal);
        Send(Signal.Continue);
        return Exited;
    }

    /// <summary>Waits for the exit, and throws unless it is a clean one.</summary>
    public async Task<string> SucceedAsync() =>
        await Exited == 0
            ? Output
            : throw new InvalidOperationException(
                $"{_process.StartInfo.FileName} exited with {await Exited}: {Errors}{Output}"
            );

    public void Dispose() => _process.Dispose();

    private static string Read(StringBuilder text)
    {
        lock (text)
        {
            return text.ToString();
        }
    }

    private static async Task CollectAsync(StreamReader stream, StringBuilder text)
    {
        while (await stream.ReadLineAsync() is { } line)
        {
            lock (text)
            {
                text.Append(line).Append('\n');
            }
        }
    }

    [DllImport("libc", EntryPoint = "kill")]
    private static extern int Kill(int processId, int signal);

    private async Task<int> WaitAsync()
    {
        await Task.WhenAll(
            CollectAsync(_process.StandardOutput, _output),
            CollectAsync(_process.StandardError, _errors),
            _process.WaitForExitAsync()
        );
        return _process.ExitCode;
    }
}
