using System.Text.RegularExpressions;

namespace IOFlow.PowerShell;

/// <summary>One VM, or one of its disks: from Get-VM, Get-VMHardDiskDrive, this module's objects, or a plain name.</summary>
internal sealed class PipedVm
{
    public PipedVm(PSObject item)
    {
        Name =
            item.BaseObject as string
            ?? item.Text("VMName")
            ?? item.Text("InitiatorName")
            ?? (item.Is<DeclaredVM>() || item.Text("VMId") is not null ? item.Text("Name") : null)
            ?? throw Failure.BadInput(
                $"'{item}' names no VM. Pipe in VMs, their disks or their flows; for other traffic give -User."
            );
        Id = Guid.TryParse(item.Text("VMId"), out Guid id) && id != Guid.Empty ? id : null;

        // A VM has a Path too, which is its folder.
        if (item.Properties["ControllerLocation"] is not null)
        {
            string file = item.Text("Path")?.Split('\\', '/').Last() ?? "";
            Disk =
                Regex.IsMatch(file, @"\.\w+$") && item.Text("DiskNumber") is null && !Names.HasWildcard(file)
                    ? Regex.Replace(file, @"_[0-9A-Fa-f-]{36}\.[aA]([vV][hH][dD][xX]?)$", ".$1")
                    : throw Failure.BadInput(
                        $"A drive of '{Name}' is no virtual disk file, so no policy can match it."
                    );
        }
    }

    /// <summary>Text, and never a wildcard or a range.</summary>
    public string Name { get; }

    public Guid? Id { get; }

    /// <summary>The base disk's file name, also for a checkpoint.</summary>
    public string? Disk { get; }
}
