namespace IOFlow.PowerShell;

/// <summary>Adds converted Storage QoS policies to the running set, which keeps its own entries and settings.</summary>
internal static class ImportMerge
{
    /// <summary>A policy that was imported before is replaced where it stands.</summary>
    public static void Add(Document document, JToken imported)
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

        foreach (JToken policy in imported.Items("policies").Select(Renamed))
        {
            string key = policy["id"] is null ? "name" : "id";
            if (document.Policies.FirstOrDefault(old => Names.Same(old.Text(key), policy.Text(key))) is { } earlier)
            {
                earlier.Replace(policy);
            }
            else
            {
                Breadth.Insert(document.Policies, policy);
            }
        }
    }
}
