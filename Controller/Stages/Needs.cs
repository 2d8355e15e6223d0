using IOFlow.Policies.Language;
using IOFlow.Policies.Performance;
using IOFlow.Protocol;
using IOFlow.Protocol.Control;

namespace IOFlow.Controller.Stages;

/// <summary>Compares what a plan asks of a stage with what the stage and its slave say that they can do.</summary>
internal static class Needs
{
    /// <summary>Whether any plan could ask too much of it.</summary>
    public static bool AreInDoubt(Stage stage) => Lacking(stage).Any();

    public static IEnumerable<Problem> Unmet(Stage stage, Plan plan) =>
        from feature in Lacking(stage)
        from asker in stage.Flows.Keys.SelectMany(site => Askers(feature, plan.Sites[site], plan)).Take(1)
        let versions = stage.Registration
        select new Problem(
            asker?.Position ?? default,
            $"{versions.Host} cannot enforce {(asker is null ? "the policy set" : $"'{asker.Name}'")}: its stage {versions.Stage} lacks the feature '{feature}' "
                + $"(stage {Shown(versions.StageVersion)}, slave {Shown(versions.SlaveVersion)}); upgrade that host",
            IsWarning: false
        );

    private static string Shown(string version) => version.Length > 0 ? version : "of unknown version";

    private static IEnumerable<string> Lacking(Stage stage) =>
        new[]
        {
            Feature.Observe,
            Feature.Latency,
            Feature.DeviceTime,
            stage.Registration.Role == Role.Network ? Feature.Marks : Feature.Routes,
        }.Where(feature => !stage.Registration.Features.Contains(feature));

    /// <summary>The policies that need the feature at this site; a null where no one policy does.</summary>
    private static IEnumerable<Policy?> Askers(string feature, SitePlan site, Plan plan)
    {
        IEnumerable<Policy?> Queues(Func<QueueService, bool> needs) =>
            site
                .Queues.Where(queue => needs(queue.Value))
                .Select(queue => plan.PoliciesByQueue.GetValueOrDefault(queue.Key));
        return feature switch
        {
            Feature.Latency => Queues(queue => queue.Slack is not null),
            Feature.Marks => Queues(queue => queue.Mark is not null),
            Feature.Routes when site.Rules.Values.Any(rule => rule.Route?.Hop.Length > 0) => [null],
            Feature.DeviceTime when site.Settings.HasTurns => [null],
            Feature.Observe when site.Settings.OnlyObserves => [null],
            _ => [],
        };
    }
}
