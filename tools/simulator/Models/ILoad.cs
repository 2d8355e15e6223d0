namespace IOFlow.Simulator.Models;

/// <summary>What a scenario's events start and stop.</summary>
internal interface ILoad
{
    void Start();

    /// <summary>What is under way goes on.</summary>
    void Stop();
}
