using System.CommandLine;
using Google.Protobuf;
using Spectre.Console;

namespace IOFlow.Cli;

/// <summary>Results go to stdout and messages to stderr. Names come from users and their files, and stay text.</summary>
internal static class Output
{
    public static Option<string> File { get; } =
        new("--output")
        {
            Description =
                "Write it to this file, as UTF-8. On Windows, > loses the letters that the console's code page lacks.",
            HelpName = "FILE",
        };

    public static Option<bool> Json { get; } = new("--json") { Description = "Print JSON." };

    public static void Result(string line) => Console.Out.WriteLine(Printable(line));

    public static void Message(string line) => Console.Error.WriteLine(Printable(line));

    public static void WriteJson(IMessage message, bool oneLine = false) =>
        Console.Out.WriteLine(
            new JsonFormatter(
                JsonFormatter.Settings.Default.WithFormatDefaultValues(true).WithIndentation(oneLine ? null : "  ")
            ).Format(message)
        );

    public static string Opener(string vm, string user, string host) =>
        vm.Length > 0 ? vm : $"{user}@{host}".TrimEnd('@');

    public static void WriteDocument(ParseResult arguments, string text)
    {
        if (arguments.GetValue(File) is { } path)
        {
            System.IO.File.WriteAllText(path, text);
        }
        else
        {
            Console.Out.Write(text);
        }
    }

    /// <param name="headings">A heading that starts with '&gt;' is aligned to the right.</param>
    public static Table Table(string[] headings, IEnumerable<string[]> rows)
    {
        Table table = new Table().NoBorder();
        foreach (string heading in headings)
        {
            table.AddColumn(
                new TableColumn(new Text(heading.TrimStart('>'), new Style(decoration: Decoration.Bold)))
                {
                    Alignment = heading.StartsWith('>') ? Justify.Right : Justify.Left,
                    NoWrap = true,
                    Padding = new Padding(0, 0, 2, 0),
                }
            );
        }

        foreach (string[] row in rows)
        {
            table.AddRow(row.Select(cell => new Text(cell.Length == 0 ? "-" : Printable(cell))));
        }

        return table;
    }

    /// <summary>At its natural width, so that no figure is cut or wrapped within its column.</summary>
    public static void Write(Table table)
    {
        IAnsiConsole console = AnsiConsole.Create(
            new AnsiConsoleSettings
            {
                Ansi = Console.IsOutputRedirected ? AnsiSupport.No : AnsiSupport.Detect,
                Enrichment = new ProfileEnrichment { UseDefaultEnrichers = false },
            }
        );
        console.Profile.Width = 100_000;
        console.Write(table);
    }

    // A file's name can hold a terminal's escape sequences.
    private static string Printable(string text) =>
        text.Any(char.IsControl) ? string.Concat(text.Select(c => char.IsControl(c) ? '?' : c)) : text;
}
