using System.Globalization;

namespace IOFlow.Policies.Language;

/// <summary>How latency targets are kept (JoiNS, section IV).</summary>
/// <param name="Factor">A request is at risk when it would take more than this part of its target.</param>
/// <param name="Mark">What the switches' fast queue takes.</param>
/// <param name="MarksBothDirections">Rather than the one that carries less data.</param>
public sealed record Congestion(double Factor, Mark Mark, bool MarksBothDirections)
{
    /// <summary>DSCP 46 is Expedited Forwarding.</summary>
    public static Congestion Default { get; } = new(0.8, new Mark(46, null), false);

    internal static Congestion Read(Node? node, ProblemList problems)
    {
        if (node is null)
        {
            return Default;
        }

        Fields fields = new(node, problems, "'congestion'", ["factor", "mark", "directions"]);
        return new Congestion(
            fields.Get<double?>("factor", text => ParseFactor(text)) ?? Default.Factor,
            NetworkReader.ReadMark(fields.Given("mark"), problems) ?? Default.Mark,
            fields.Choice("directions", "small", "both") == 1
        );
    }

    private static double ParseFactor(string text) =>
        double.TryParse(
            text.Replace(',', '.'),
            NumberStyles.AllowDecimalPoint,
            CultureInfo.InvariantCulture,
            out double factor
        ) && factor is >= 0 and <= 1
            ? Math.Round(factor, 3)
            : throw new ProblemException($"'{text}' must be a number from 0 to 1, like 0.8");
}
