namespace IOFlow.PowerShell;

/// <summary>Adds converted Storage QoS policies to the running set, which keeps its own entries and settings.</summary>
internal static class ImportMerge
{
    private static readonly string[] ImportedKeys = ["per", "min", "max"];

    /// <summary>A policy that was imported before takes the export's limits and disks, and keeps all else. Returns warnings.</summary>
    public static List<string> Add(Document document, JToken imported)
    {
        Dictionary<string, string> vms = new(Names.Comparer);
        foreach (JProperty vm in imported.Entries("vms").Where(vm => vm.Value["id"] is not null))
        {
            vms[vm.Name] = VmNames.Declare(document, vm.Name, Guid.Parse(vm.Value.Text("id")));
        }

        JToken Renamed(JToken entry)
        {
            JToken copy = entry.DeepClone();
            foreach (JToken one in copy.Items("match").Where(one => one["vms"] is not null))
            {
                one["vms"] = new JArray(
                    one.Texts("vms").Select(vm => vms.TryGetValue(vm, out string? name) ? name : vm)
                );
            }

            return copy;
        }

        foreach (JToken cap in imported.Items("caps").Select(Renamed))
        {
            document.SetCap(cap);
        }

        List<string> warnings = [];
        Dictionary<string, string> names = new(Names.Comparer);
        List<(JToken Policy, string Parent)> children = [];
        foreach (JToken policy in imported.Items("policies").Select(Renamed))
        {
            string name = policy.Text("name");
            JToken? kept = document.Policies.FirstOrDefault(old => IsEarlier(old, policy));
            if (kept is null)
            {
                policy["name"] = FreeName(document, policy);
                Breadth.Insert(document.Policies, kept = policy);
                warnings.AddRange(
                    kept.Text("name") == name
                        ? []
                        : [$"The name '{name}' is in use, so that policy is '{kept.Text("name")}'."]
                );
            }
            else
            {
                Update(document, (JObject)kept, policy);
            }

            names[name] = kept.Text("name");
            children.AddRange(policy["parent"] is null ? [] : [(kept, policy.Text("parent"))]);
        }

        children.ForEach(child => child.Policy["parent"] = names[child.Parent]);
        return warnings;
    }

    // The policy for a disk's own floor has no id.
    private static bool IsEarlier(JToken old, JToken policy) =>
        policy["id"] is not null
            ? Names.Same(old.Text("id"), policy.Text("id"))
            : old.Text("name").StartsWith(policy.Text("name"), StringComparison.OrdinalIgnoreCase)
                && Matches.Same(old, policy);

    private static string FreeName(Document document, JToken policy)
    {
        HashSet<string> taken = new(document.Policies.Select(old => old.Text("name")), Names.Comparer);
        string name = policy.Text("name");
        return Enumerable
            .Range(2, taken.Count)
            .Select(serial => $"{serial}")
            .Prepend(policy["id"] is null ? "2" : policy.Text("id").Substring(0, 8))
            .Select(suffix => $"{name} ({suffix})")
            .Prepend(name)
            .First(each => !taken.Contains(each));
    }

    private static void Update(Document document, JObject earlier, JToken policy)
    {
        foreach (string key in ImportedKeys)
        {
            earlier.Remove(key);
            if (policy[key] is { } value)
            {
                earlier[key] = value;
            }
        }

        JToken[] match = policy.Items("match");
        bool hadNone = earlier.Items("match").Length == 0;
        if (match.Length > 0)
        {
            earlier["match"] = Matches.Join(Matches.Join([.. earlier.Items("match"), .. match], "disks"));
            Breadth.Move(document.Policies, hadNone ? [earlier] : []);
        }
    }
}
