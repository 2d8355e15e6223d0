using System.Globalization;
using System.Text.RegularExpressions;

namespace IOFlow.Policies.Language;

/// <summary>VM1..30, VM1..VM30 and web-01..12-prod. Leading zeros in the first number set the width.</summary>
internal static partial class NameRange
{
    /// <summary>How many names the text stands for. Throws for a range that is malformed or too wide.</summary>
    public static int Count(string text)
    {
        if (!text.Contains("..", StringComparison.Ordinal))
        {
            return 1;
        }

        Match range = Range().Match(text);
        if (!range.Success)
        {
            throw new ProblemException($"'{text}' is not a range like VM1..30");
        }

        double count = Number(range, "last") - Number(range, "first") + 1;
        return count switch
        {
            < 1 => throw new ProblemException($"the range '{text}' runs backwards"),
            > Limits.RangeWidth => throw new ProblemException(
                $"the range '{text}' is past the limit of {Limits.RangeWidth:N0} names"
            ),
            _ when range.Groups["last"].Length > 15 => throw new ProblemException(
                $"the range '{text}' has more than 15 digits"
            ),
            _ => (int)count,
        };
    }

    public static IEnumerable<string> Expand(string text)
    {
        if (!text.Contains("..", StringComparison.Ordinal))
        {
            return [text];
        }

        Match range = Range().Match(text);
        (string prefix, string suffix, string format) = (
            range.Groups["prefix"].Value,
            range.Groups["suffix"].Value,
            $"D{range.Groups["first"].Length}"
        );
        long first = (long)Number(range, "first");
        return Enumerable
            .Range(0, Count(text))
            .Select(i => prefix + (first + i).ToString(format, CultureInfo.InvariantCulture) + suffix);
    }

    private static double Number(Match range, string group) =>
        double.Parse(range.Groups[group].ValueSpan, CultureInfo.InvariantCulture);

    [GeneratedRegex(
        @"^(?<prefix>(?:(?!\.\.).)*?)(?<![0-9])(?<first>[0-9]{1,30}) ?\.\. ?\k<prefix>?(?<last>[0-9]{1,30})(?![0-9])(?<suffix>(?:(?!\.\.).)*)$",
        RegexOptions.IgnoreCase
    )]
    private static partial Regex Range();
}
