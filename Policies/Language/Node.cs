using YamlDotNet.Core;
using YamlDotNet.Core.Events;
using YamlMark = YamlDotNet.Core.Mark;

namespace IOFlow.Policies.Language;

/// <summary>A YAML value with its place in the file. An alias is its anchor's node again.</summary>
internal abstract record Node(Position Position)
{
    public bool IsBlank => this is Text { IsEmpty: true } or Text { IsNull: true };

    /// <summary>Throws for a file that is too long, or was not saved as text that can be read.</summary>
    public static void CheckText(string text)
    {
        if (text.Length > Limits.FileBytes)
        {
            throw new ProblemException($"the file is past the limit of {Units.FormatSize(Limits.FileBytes)}");
        }

        // The decoder leaves U+FFFD for bytes that are not UTF-8, and UTF-16 with no byte order mark has NULs.
        if (text.AsSpan().IndexOfAny('\uFFFD', '\0') is >= 0 and var bad)
        {
            Position position = new(text.AsSpan(0, bad).Count('\n') + 1, bad - text.LastIndexOf('\n', bad));
            throw new ProblemException(
                "this is not UTF-8 text, or UTF-16 with a byte order mark; save the file as UTF-8",
                position
            );
        }
    }

    /// <summary>Throws for text that is empty, malformed or past a limit.</summary>
    public static Node Parse(string text)
    {
        CheckText(text);

        // Text pasted from a web page or a mail has no-break spaces.
        text = text.Replace('\u00A0', ' ');
        return new Builder(new Scanner(new StringReader(text)), text).ReadFile()
            ?? throw new ProblemException("the file is empty; the least it needs is 'version: 1'", new(1, 1));
    }

    // YamlDotNet's own tree has no limits, and stops at the first repeated key.
    private sealed class Builder(Scanner scanner, string text)
    {
        private readonly Parser _parser = new(scanner);
        private readonly Dictionary<AnchorName, (Node Node, int Values)> _anchors = [];
        private int _values;

        public Node? ReadFile()
        {
            try
            {
                _parser.Consume<StreamStart>();
                Node? root = null;
                while (_parser.TryConsume<DocumentStart>(out _))
                {
                    Node document = Read(0);
                    _parser.Consume<DocumentEnd>();
                    if (document is not Text { IsEmpty: true })
                    {
                        root = root is null
                            ? document
                            : throw new ProblemException(
                                "a second YAML document starts here; remove the '---'",
                                document.Position
                            );
                    }
                }

                return root;
            }
            catch (YamlException error)
            {
                throw SyntaxError(error.Message, error.Start);
            }
            catch (Exception error) when (error is InvalidOperationException or ArgumentException)
            {
                // YamlDotNet's scanner reports some unclosed brackets and bad escapes this way.
                YamlMark place = _parser.Current?.End ?? YamlMark.Empty;
                throw SyntaxError("something after this point is malformed or not closed", place);
            }
        }

        private static Position PositionOf(YamlMark mark) => new((int)mark.Line, (int)mark.Column);

        private ProblemException SyntaxError(string message, YamlMark start)
        {
            bool Says(string word) => message.Contains(word, StringComparison.Ordinal);
            ReadOnlySpan<char> rest = text.AsSpan((int)Math.Min(start.Index, text.Length));
            (string hint, YamlMark place) = rest switch
            {
                _ when Says(" tab ") => ("; indent with spaces, not tabs", scanner.CurrentPosition),
                _ when Says("escape") || Says("hexadecimal") => ("; put text with backslashes in single quotes", start),
                ['*', ..] => ("; put a pattern that starts with * in quotes", start),
                _ when text.Contains(" // ", StringComparison.Ordinal)
                        || text.Contains("\n// ", StringComparison.Ordinal) => (
                    "; a comment starts with #, not //",
                    start
                ),
                _ => ("", start),
            };
            return new ProblemException($"not valid YAML or JSON: {message.TrimEnd('.')}{hint}", PositionOf(place));
        }

        private Node Read(int depth)
        {
            Position position = PositionOf(_parser.Current!.Start);
            if (_parser.TryConsume<AnchorAlias>(out AnchorAlias? alias))
            {
                if (!_anchors.TryGetValue(alias.Value, out (Node Node, int Values) anchor))
                {
                    throw SyntaxError("there is no anchor for this alias", alias.Start);
                }

                Count(anchor.Values, position);
                return anchor.Node;
            }

            if (depth > Limits.Nesting)
            {
                throw new ProblemException($"nesting is past the limit of {Limits.Nesting} levels", position);
            }

            int before = _values;
            Count(1, position);
            NodeEvent start = _parser.Consume<NodeEvent>();
            if (!start.Tag.IsEmpty && !start.Tag.IsGlobal)
            {
                throw new ProblemException(
                    $"'{start.Tag}' is a YAML tag; put text that starts with ! in quotes",
                    position
                );
            }

            Node node = start switch
            {
                Scalar scalar => new Text(position, scalar.Value, scalar.Style == ScalarStyle.Plain),
                SequenceStart => new Sequence(
                    position,
                    ReadUntil<SequenceEnd, Node>(position, depth, (self, below) => self.Read(below))
                ),
                _ => new Map(
                    position,
                    ReadUntil<MappingEnd, (Node, Node)>(position, depth, (self, below) =>
                        (self.Read(below), self.Read(below))
                    )
                ),
            };
            if (!start.Anchor.IsEmpty)
            {
                _anchors[start.Anchor] = (node, _values - before);
            }

            return node;
        }

        private List<TEntry> ReadUntil<TEnd, TEntry>(Position position, int depth, Func<Builder, int, TEntry> read)
            where TEnd : ParsingEvent
        {
            List<TEntry> entries = [];
            while (!_parser.TryConsume<TEnd>(out _))
            {
                entries.Add(
                    entries.Count < Limits.Entries
                        ? read(this, depth + 1)
                        : throw new ProblemException(
                            $"this is past the limit of {Limits.Entries:N0} policies or other entries in one list",
                            position
                        )
                );
            }

            return entries;
        }

        private void Count(int values, Position position)
        {
            _values += values;
            if (_values > Limits.Values)
            {
                throw new ProblemException(
                    $"the file is past the limit of {Limits.Values:N0} values, counting what aliases repeat",
                    position
                );
            }
        }
    }
}

internal sealed record Text(Position Position, string Value, bool IsPlain) : Node(Position)
{
    public bool IsEmpty => IsPlain && Value.Length == 0;

    public bool IsNull => IsPlain && Value is ("~" or "null" or "Null" or "NULL");
}

internal sealed record Sequence(Position Position, List<Node> Items) : Node(Position);

internal sealed record Map(Position Position, List<(Node Key, Node Value)> Entries) : Node(Position);
