using IOFlow.Simulator.Language;
using IOFlow.Simulator.Results;

namespace IOFlow.Simulator.Models;

/// <summary>Messages that are not storage IO, arriving at random on one direction of a server's link. Each start repeats them.</summary>
internal sealed class CrossTraffic(
    TrafficSpec spec,
    ILink link,
    GroupMeter meter,
    Func<Dice> newDice,
    VirtualClock clock
) : ILoad
{
    private Dice? _dice;

    public void Start() => Arrive(_dice = newDice());

    public void Stop() => _dice = null;

    private void Arrive(Dice dice) =>
        clock.At(
            clock.NowNs
                + (long)Math.Min(dice.Exponential(1e9 * spec.Size / spec.BytesPerSecond), ScenarioLimits.Duration.Ns()),
            () =>
            {
                if (dice == _dice)
                {
                    Send(clock.NowNs);
                    Arrive(dice);
                }
            }
        );

    private void Send(long sentNs)
    {
        meter.Outstanding.Add(1, sentNs);
        link.Carry(spec.Size, marked: false, () =>
        {
            meter.Outstanding.Add(-1, clock.NowNs);
            meter.Count(spec.Size, clock.NowNs - sentNs);
        });
    }
}
