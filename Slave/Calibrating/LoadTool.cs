using System.ComponentModel;
using System.Diagnostics;
using System.Text.Json;
using System.Xml;
using IOFlow.Protocol;

namespace IOFlow.Slave.Calibrating;

/// <summary>Unbuffered, asynchronous requests of one kind.</summary>
public sealed record Load(int Size, bool Write, bool Sequential, int Depth)
{
    public override string ToString() =>
        $"{Size >> 10} KB {(Sequential ? "sequential" : "random")} {(Write ? "writes" : "reads")} at depth {Depth}";
}

/// <summary>A program that loads a file.</summary>
public abstract class LoadTool(string program)
{
    public static LoadTool OfThisMachine => OperatingSystem.IsWindows() ? new DiskSpd() : new Fio();

    public async Task<(double Iops, double LatencyMs)> RunAsync(
        Load load,
        FileInfo file,
        TimeSpan duration,
        CancellationToken cancellation
    )
    {
        using Process process = Start(Arguments(load, file, duration), file);
        Task<string> output = process.StandardOutput.ReadToEndAsync(CancellationToken.None);
        Task<string> errors = process.StandardError.ReadToEndAsync(CancellationToken.None);
        await using (cancellation.Register(() => process.Kill(entireProcessTree: true)))
        {
            await process.WaitForExitAsync(CancellationToken.None);
        }

        cancellation.ThrowIfCancellationRequested();
        return process.ExitCode == 0
            ? Read(await output)
            : throw new IOFlowException($"{program} failed at {load}: {(await errors).Trim()}");
    }

    public (double Iops, double LatencyMs) Read(string output)
    {
        try
        {
            return Parse(output) is { Iops: > 0 and < double.PositiveInfinity } result
                ? result
                : throw new IOFlowException($"{program} completed no request");
        }
        catch (Exception error) when (error is JsonException or XmlException or KeyNotFoundException or FormatException)
        {
            throw new IOFlowException($"the result of {program} cannot be read: {error.Message}", error);
        }
    }

    public abstract IEnumerable<string> Arguments(Load load, FileInfo file, TimeSpan duration);

    protected abstract (double Iops, double LatencyMs) Parse(string output);

    private Process Start(IEnumerable<string> arguments, FileInfo file)
    {
        try
        {
            return Process.Start(
                new ProcessStartInfo(program, arguments)
                {
                    WorkingDirectory = file.DirectoryName,
                    RedirectStandardOutput = true,
                    RedirectStandardError = true,
                }
            )!;
        }
        catch (Win32Exception error)
        {
            throw new IOFlowException($"cannot run {program}; install it, and put it on the PATH", error);
        }
    }
}
