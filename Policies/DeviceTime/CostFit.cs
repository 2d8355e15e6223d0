namespace IOFlow.Policies.DeviceTime;

/// <summary>A span in which a device was saturated, and how many requests of each entry of its table it completed.</summary>
public sealed record WorkSample(double Nanoseconds, IReadOnlyList<double> Counts)
{
    public double NanosecondsBy(IReadOnlyList<double> costs) => Counts.Zip(costs, (count, cost) => count * cost).Sum();
}

/// <summary>
/// Solves QBox's equations (section 3.1) for all samples at once, by least squares in the costs' logarithms. That keeps
/// them positive, lets a kind that has not been seen follow those that are like it, and gives each an error.
/// </summary>
/// <param name="Errors">The standard error of each cost's logarithm.</param>
internal sealed record CostFit(CostTable Table, IReadOnlyList<double> Errors)
{
    private const int Length = CostTable.Length;
    private const int MostSteps = 40;
    private const double LeastNoise = 0.02;

    private static readonly double[][] Covariance = Square(Likeness);
    private static readonly double[][] Precision = Inverse(Covariance);

    public static CostFit Assumed(CostTable table) => new(table, Deviations(Covariance));

    /// <param name="start">A guess, such as the last fit.</param>
    public static CostFit Of(IReadOnlyCollection<WorkSample> samples, CostTable assumed, CostTable start)
    {
        double[][] products = Square(
            (i, j) => samples.Sum(each => each.Counts[i] * each.Counts[j] / each.Nanoseconds / each.Nanoseconds)
        );
        double[] rates = Vector(i => samples.Sum(each => each.Counts[i] / each.Nanoseconds));
        double[] costs = Balanced([.. start.Entries], samples);
        double[][] spread = Covariance;
        for (int step = 0; step < MostSteps; step++)
        {
            // One sample's worth of doubt keeps a few that fit exactly from seeming certain.
            double variance =
                (0.1 + samples.Sum(each => Math.Pow((each.NanosecondsBy(costs) / each.Nanoseconds) - 1, 2)))
                / (1 + samples.Count);
            variance = Math.Max(LeastNoise * LeastNoise, variance);
            double[] strays = Vector(i => Math.Log(costs[i] / assumed.Entries[i]));
            double[] slope = Vector(i =>
                (costs[i] * (rates[i] - Dot(products[i], costs)) / variance) - Dot(Precision[i], strays)
            );
            spread = Inverse(Square((i, j) => (costs[i] * costs[j] * products[i][j] / variance) + Precision[i][j]));
            double[] move = Vector(i => Dot(spread[i], slope));
            double longest = move.Max(Math.Abs);
            costs = Vector(i => costs[i] * Math.Exp(move[i] / Math.Max(1, longest)));
            if (longest < 1e-3)
            {
                break;
            }
        }

        return new CostFit(new CostTable(Balanced(costs, samples)), Deviations(spread));
    }

    // Noise in the counts makes least squares come out low, and floors add up only if the whole is right.
    private static double[] Balanced(double[] costs, IReadOnlyCollection<WorkSample> samples)
    {
        double factor = samples.Sum(each => each.Nanoseconds) / samples.Sum(each => each.NanosecondsBy(costs));
        return Vector(i => costs[i] * factor);
    }

    // How far two costs are expected to stray from the assumed ones together: all, those that seek or do not, reads or
    // writes, and neighbouring sizes. The start of a run is a matter of seeks, and can be nothing at all.
    private static double Likeness(int one, int other)
    {
        static bool Seeks(int entry) => entry == CostTable.RunStartIndex || entry % CostTable.Kinds < 2;
        double shared = 6 + (Seeks(one) == Seeks(other) ? 3 : 0);
        if (one == CostTable.RunStartIndex || other == CostTable.RunStartIndex)
        {
            return shared + (one == other ? 3 : 0);
        }

        double nearness = Math.Exp(-Math.Abs((one / CostTable.Kinds) - (other / CostTable.Kinds)) / 3.0);
        return shared
            + (one % 2 == other % 2 ? 0.03 : 0)
            + (Seeks(one) == Seeks(other) ? 0.8 * nearness : 0)
            + (one % CostTable.Kinds == other % CostTable.Kinds ? 0.03 * nearness : 0);
    }

    private static double[] Deviations(double[][] covariance) => Vector(i => Math.Sqrt(Math.Max(0, covariance[i][i])));

    private static double Dot(double[] one, double[] other) => one.Zip(other, (a, b) => a * b).Sum();

    private static double[] Vector(Func<int, double> element) => [.. Enumerable.Range(0, Length).Select(element)];

    private static double[][] Square(Func<int, int, double> element) =>
        [.. Enumerable.Range(0, Length).Select(i => Vector(j => element(i, j)))];

    // Gauss-Jordan. These matrices are positive definite, and so need no pivoting.
    private static double[][] Inverse(double[][] matrix)
    {
        double[][] rows = [.. matrix.Select(row => (double[])row.Clone())];
        for (int k = 0; k < Length; k++)
        {
            double pivot = rows[k][k];
            rows[k][k] = 1;
            rows[k] = Array.ConvertAll(rows[k], value => value / pivot);
            foreach (double[] row in rows.Where(row => row != rows[k]))
            {
                double factor = row[k];
                row[k] = 0;
                for (int j = 0; j < Length; j++)
                {
                    row[j] -= factor * rows[k][j];
                }
            }
        }

        return rows;
    }
}
