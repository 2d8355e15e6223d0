using IOFlow.Policies.DeviceTime;
using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;

namespace IOFlow.Tests.Policies;

/// <summary>A disk on which a random read of 4 KB takes 8 ms, and a sequential one of 64 KB 0.4 ms.</summary>
public sealed class CostLearnerTests
{
    private const int RandomRead = 0;
    private const int SequentialRead = (2 * CostTable.Kinds) + 2;
    private const int LargeWrite = (4 * CostTable.Kinds) + 3;

    private readonly CostLearner _learner = new(
        CostTable.AssumedFor(new DeviceModel(new Share("X", null, default), 0)),
        isMeasured: false
    );
    private readonly Random _dice = new(1);

    [Fact]
    public void Costs_ThatWereSeen_AreRightWithinTheirErrorsAndTheOthersAreGuesses()
    {
        Saturate(20);

        AssertLearned(1);
        Assert.InRange(_learner.Errors[RandomRead], 0.001, 0.05);
        Assert.InRange(_learner.Errors[LargeWrite], 0.5, 5);
    }

    [Fact]
    public void Costs_OfADeviceThatSlows_Follow()
    {
        Saturate(20);
        Saturate(5, slowdown: 3);

        AssertLearned(3);
    }

    [Fact]
    public void Costs_WhileTheCacheAnswersEverything_StayForAMinute()
    {
        Saturate(20);
        void Hit(int seconds) =>
            Enumerable
                .Range(0, seconds)
                .ToList()
                .ForEach(_ => _learner.Observe(new WorkSample(1e9, new double[CostTable.Length]), 50_000));

        Hit(50);
        AssertLearned(1);
        Hit(15);
        Assert.InRange(_learner.Table.Entries[RandomRead], 0, 1e6);
    }

    private void AssertLearned(double slowdown) =>
        Assert.All([(RandomRead, 8e6), (SequentialRead, 0.4e6)], truth =>
            Assert.InRange(
                Math.Abs(Math.Log(_learner.Table.Entries[truth.Item1] / truth.Item2 / slowdown)),
                0,
                Math.Min(0.1, 3 * _learner.Errors[truth.Item1])
            )
        );

    private void Saturate(double seconds, double slowdown = 1)
    {
        for (int sample = 0; sample < 4 * seconds; sample++)
        {
            double[] counts = new double[CostTable.Length];
            double part = _dice.NextDouble();
            double time = 0.25e9 / slowdown * (0.9 + (0.2 * _dice.NextDouble()));
            (counts[RandomRead], counts[SequentialRead]) = (part * time / 8e6, (1 - part) * time / 0.4e6);
            _learner.Observe(new WorkSample(0.25e9, counts), 0);
        }
    }
}
