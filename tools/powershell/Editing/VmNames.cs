using System.Text.RegularExpressions;

namespace IOFlow.PowerShell;

/// <summary>The names that stand for single VMs in a policy set.</summary>
internal static class VmNames
{
    /// <summary>The name by which the controller shows the VM.</summary>
    public static string Shown(Document document, PipedVm vm) => Declared(document, vm.Id) ?? vm.Name;

    /// <summary>
    /// A name for each VM that fits it alone. The controller binds a plain name to its VM's id. One that would read as a
    /// wildcard or a range, or that another VM has too, is declared with the id.
    /// </summary>
    public static string[] ForMatch(Document document, PipedVm[] vms)
    {
        ILookup<string, Guid?> namesakes = vms.ToLookup(vm => vm.Name, vm => vm.Id, Names.Comparer);
        string NameOf(PipedVm vm)
        {
            bool isPlain = Plain(vm.Name) == vm.Name;
            if (vm.Id is not { } id)
            {
                return isPlain
                    ? vm.Name
                    : throw Failure.BadInput(
                        $"The name '{vm.Name}' would read as a wildcard or a range. Pipe in the VM from Get-VM, which has its id; or give a pattern with -VMName."
                    );
            }

            bool isTaken = document.Vms.Property(vm.Name, StringComparison.OrdinalIgnoreCase)?.Value.HasValues ?? false;
            return Declared(document, id)
                ?? (
                    isPlain && !isTaken && namesakes[vm.Name].Distinct().Count() == 1
                        ? vm.Name
                        : Declare(document, Unique(vm.Name, id), id)
                );
        }

        return [.. vms.Select(NameOf)];
    }

    /// <summary>The VM's declared name; if it has none, it is declared, under this name if that is free.</summary>
    public static string Declare(Document document, string name, Guid id)
    {
        if (Declared(document, id) is { } declared)
        {
            return declared;
        }

        bool isFree = Plain(name) == name && document.Vms.Property(name, StringComparison.OrdinalIgnoreCase) is null;
        name = isFree ? name : Unique(name, id);
        document.Vms[name] = new JObject { ["id"] = id.ToString() };
        return name;
    }

    private static string? Declared(Document document, Guid? id) =>
        id is null
            ? null
            : document.Vms.Properties().FirstOrDefault(vm => Names.Same(vm.Value.Text("id"), $"{id}"))?.Name;

    private static string Unique(string name, Guid id) => $"{Plain(name)} ({id})";

    private static string Plain(string name) => Regex.Replace(name.Trim(), @"[*?\p{Cc}\u00A0\u200B]|\.{2,}", "_");
}
