# What Get-Help shows. An example is 'Title: code'. Parameters are described by their HelpMessage.
@{
    'Connect-IOFlow' = @{
        Synopsis    = 'Chooses the controller that this session''s cmdlets use.'
        Description = 'Checks the certificate and the token, and keeps both for the session. Without it, cmdlets use
            IOFLOW_CONTROLLER, IOFLOW_FINGERPRINT and IOFLOW_TOKEN, or else the controller of this machine. Off
            loopback a token is sent only over TLS.'
        Examples    = @(
            'An active and a standby controller: Connect-IOFlow qos1, qos2 -Fingerprint $fingerprint -Token (Read-Host -AsSecureString)'
            'The controller of this machine: Connect-IOFlow -StateFolder C:\ProgramData\IOFlow\controller'
        )
    }
    'Disconnect-IOFlow' = @{
        Synopsis    = 'Forgets the controller and the token.'
        Description = 'Cmdlets then find a controller as they did before Connect-IOFlow.'
        Examples    = @(
            'End the connection: Disconnect-IOFlow'
        )
    }
    'Get-IOFlowPolicy' = @{
        Synopsis    = 'Lists policies, in the order in which they are tried.'
        Description = 'A request belongs to the first policy that fits it. A rate of 0 is none.'
        Examples    = @(
            'By name: Get-IOFlowPolicy sql*'
            'Those that can claim a VM''s IO: Get-VM sql1 | Get-IOFlowPolicy'
        )
    }
    'New-IOFlowPolicy' = @{
        Synopsis    = 'Adds a policy.'
        Description = 'All parts of the match must fit. With no match the policy is a pool, and with -All it is a default.
            It goes ahead of broader policies, unless -Before or -After says where. Unlike in Windows Storage
            QoS, the default type is Aggregated. A floor that does not fit is refused, with the shortfall.'
        Examples    = @(
            'A tier, for each disk of some VMs: Get-VM sql* | New-IOFlowPolicy gold -PolicyType Dedicated -MinimumIops 500 -MaximumIops 5000'
            'A default, also for new VMs: New-IOFlowPolicy bronze -VMName * -PolicyType PerVM -MaximumIOBandwidth 10MB'
            'A dry run: New-IOFlowPolicy logs -VMName sql* -Disk log.vhdx -Operation Write -Latency 10ms -Before gold -WhatIf'
        )
    }
    'Set-IOFlowPolicy' = @{
        Synopsis    = 'Changes, renames or moves policies.'
        Description = 'What is not given stays as it is, in the match too. A rate of 0 removes that rate, and -Clear
            removes other settings. Piped policies are the ones to change; piped VMs replace those of the named
            policy.'
        Examples    = @(
            'Raise a ceiling: Set-IOFlowPolicy gold -MaximumIops 8000'
            'Several at once: Get-IOFlowPolicy test-* | Set-IOFlowPolicy -Priority Low -Clear Burst'
        )
    }
    'Remove-IOFlowPolicy' = @{
        Synopsis    = 'Removes policies.'
        Description = 'Their IO goes to the next policy that fits. A pool can go only with its children.'
        Examples    = @(
            'See what would go: Remove-IOFlowPolicy test-* -WhatIf'
        )
    }
    'Add-IOFlowPolicyMember' = @{
        Synopsis    = 'Adds VMs, disks or other IO to a policy.'
        Description = 'The policy keeps its members and its place. You are warned if an earlier policy has the new
            member.'
        Examples    = @(
            'A VM: Get-VM sql3 | Add-IOFlowPolicyMember gold'
            'One disk: Get-VMHardDiskDrive sql3 -ControllerLocation 1 | Add-IOFlowPolicyMember logs'
        )
    }
    'Remove-IOFlowPolicyMember' = @{
        Synopsis    = 'Takes VMs or disks out of a policy.'
        Description = 'Only what the policy lists can be taken out, and not a VM that one of its wildcards fits. Without
            its last member a policy governs no IO.'
        Examples    = @(
            'A VM: Get-VM sql3 | Remove-IOFlowPolicyMember gold'
        )
    }
    'Import-IOFlowPolicy' = @{
        Synopsis    = 'Applies a policy file, or adds Windows Storage QoS policies.'
        Description = 'A policy file replaces the whole policy set, but for temporary caps. Exports of
            Get-StorageQosPolicy and Get-VMHardDiskDrive are added to it, with their GUIDs; a policy that has
            the same GUID is replaced.'
        Examples    = @(
            'A policy file: Import-IOFlowPolicy policy.yaml'
            'Storage QoS exports: Import-IOFlowPolicy policies.csv, disks.csv -WhatIf'
        )
    }
    'Export-IOFlowPolicy' = @{
        Synopsis    = 'Gives the policy set as a policy file.'
        Description = 'Import-IOFlowPolicy and ioflow apply take the file back unchanged. An existing file is
            overwritten.'
        Examples    = @(
            'To a file: Export-IOFlowPolicy policy.yaml'
            'An earlier one, as objects: Export-IOFlowPolicy -Generation 41 -AsJson | ConvertFrom-Json'
        )
    }
    'Restore-IOFlowPolicy' = @{
        Synopsis    = 'Applies an earlier policy set again.'
        Description = 'This makes a new generation, and leaves temporary caps as they are.'
        Examples    = @(
            'Undo the last change: Restore-IOFlowPolicy -Confirm'
        )
    }
    'Get-IOFlowHistory' = @{
        Synopsis    = 'Lists who changed what, the newest first.'
        Description = 'It covers policies, the topology, calibrations, tokens and bypass switches.'
        Examples    = @(
            'The last five changes: Get-IOFlowHistory -Newest 5'
        )
    }
    'Get-IOFlowCap' = @{
        Synopsis    = 'Lists the caps that are in force.'
        Description = 'A permanent cap has no Expires.'
        Examples    = @(
            'Those on some VMs: Get-IOFlowCap web-*'
        )
    }
    'Set-IOFlowCap' = @{
        Synopsis    = 'Sets a ceiling that acts at once and expires by itself.'
        Description = 'A cap binds on top of any policy and its floor, and is one budget for all that it matches. It
            replaces a cap with the same match, but a temporary one does not replace a permanent one. Hosts end
            it on time even without the controller.'
        Examples    = @(
            'Contain a VM: Get-VM web-7 | Set-IOFlowCap -MaximumIops 100 -Duration 2h'
            'The busiest VM, for an hour: Get-IOFlowFlow | Select-Object -First 1 | Set-IOFlowCap -MaximumIOBandwidth 10MB'
        )
    }
    'Remove-IOFlowCap' = @{
        Synopsis    = 'Ends caps.'
        Description = 'Pipe in caps, or give the whole match that they were set with.'
        Examples    = @(
            'On one VM: Remove-IOFlowCap -VMName web-7'
            'All of them: Get-IOFlowCap | Remove-IOFlowCap'
        )
    }
    'Get-IOFlowPolicyStore' = @{
        Synopsis    = 'Shows the settings that hold for all policies, and the generation.'
        Description = 'A setting that is null has the controller''s default.'
        Examples    = @(
            'Is anything enforced: (Get-IOFlowPolicyStore).Mode'
        )
    }
    'Set-IOFlowPolicyStore' = @{
        Synopsis    = 'Changes the settings that hold for all policies.'
        Description = 'These are the top-level keys of a policy file.'
        Examples    = @(
            'Try policies without holding any IO: Set-IOFlowPolicyStore -Mode Observe'
            'Count larger IOs as one: Set-IOFlowPolicyStore -IOPSNormalizationSize 32KB'
        )
    }
    'Get-IOFlowVolume' = @{
        Synopsis    = 'Lists shares and volumes, with their load and capacity.'
        Description = 'ReservedPercent is the part of the capacity that floors take. With no capacity, floors are enforced
            but not verified.'
        Examples    = @(
            'Those that are nearly spoken for: Get-IOFlowVolume | Where-Object ReservedPercent -gt 80'
        )
    }
    'Set-IOFlowVolume' = @{
        Synopsis    = 'Names a share, or declares its capacity.'
        Description = 'This is an entry of shares in a policy file. What is not given stays as it is.'
        Examples    = @(
            'Name a share and give its capacity: Set-IOFlowVolume fast -Path \\fs1\vms -CapacityIops 50000 -CapacityIOBandwidth 400MB'
        )
    }
    'Remove-IOFlowVolume' = @{
        Synopsis    = 'Removes a share''s declaration.'
        Description = 'The share itself stays, under the name that its stages give it.'
        Examples    = @(
            'Remove one: Remove-IOFlowVolume fast'
        )
    }
    'Measure-IOFlowVolume' = @{
        Synopsis    = 'Calibrates a share''s device, and stores its capacity.'
        Description = 'Run it on a machine that has the share, with ioflow and DiskSpd or fio on the PATH. It loads the
            device fully for about two minutes, on a scratch file of its own. An implausible result is refused,
            and the last one stays.'
        Examples    = @(
            'On the file server: Invoke-Command fs1 { Measure-IOFlowVolume fast }'
        )
    }
    'Get-IOFlowVM' = @{
        Synopsis    = 'Lists the VMs that the policy set declares.'
        Description = 'Hyper-V VMs need no declaration; Get-IOFlowFlow shows all that do IO.'
        Examples    = @(
            'All of them: Get-IOFlowVM'
        )
    }
    'Set-IOFlowVM' = @{
        Synopsis    = 'Declares a VM''s name, with its id or uid.'
        Description = 'This is an entry of vms in a policy file. It tells apart VMs that have one name, and names a uid on
            Linux.'
        Examples    = @(
            'One of two VMs named sql: Get-VM sql -ComputerName hv2 | Set-IOFlowVM sql-east'
            'On Linux: Set-IOFlowVM backup -Uid 2002'
        )
    }
    'Remove-IOFlowVM' = @{
        Synopsis    = 'Removes a VM''s declaration.'
        Description = 'The VM goes by its own name again. Policies that list the declared name are not changed.'
        Examples    = @(
            'Remove one: Remove-IOFlowVM sql-east'
        )
    }
    'Get-IOFlowFlow' = @{
        Synopsis    = 'Lists the flows of the last minute, the busiest first.'
        Description = 'A flow is one VM''s IO to one disk under one policy; traffic with no policy or no VM is listed too.
            Figures are means over two seconds. IOPS are normalized, bandwidth is in bytes a second, and latency
            in milliseconds.'
        Examples    = @(
            'The noisy neighbours: Get-IOFlowFlow | Select-Object -First 5'
            'Why a VM is slow: Get-VM sql1 | Get-IOFlowFlow | Format-List PolicyName, Limit*, Cause, *Latency'
        )
    }
    'Get-IOFlowQueue' = @{
        Synopsis    = 'Lists each flow''s queue at each stage on its path.'
        Description = 'Held and InFlight are counts of requests now. Latency is in milliseconds.'
        Examples    = @(
            'Where a VM waits: Get-IOFlowQueue sql1'
        )
    }
    'Get-IOFlowHost' = @{
        Synopsis    = 'Lists the hosts, with their version and policy generation.'
        Description = 'Status is Ok, Updating, Refused, Bypassed, OwnRules or LostCommunication.'
        Examples    = @(
            'Those that need attention: Get-IOFlowHost | Where-Object Status -ne Ok'
        )
    }
    'Remove-IOFlowHost' = @{
        Synopsis    = 'Stops waiting for hosts that are gone.'
        Description = 'Their slices of shared budgets are freed. A host that comes back is taken again, unless its token
            is revoked.'
        Examples    = @(
            'A retired host: Remove-IOFlowHost hv7'
        )
    }
    'Get-IOFlowAlert' = @{
        Synopsis    = 'Lists alerts, the newest first.'
        Description = 'State is Raised or Cleared for a condition, and empty for something that happened once, such as a
            detection.'
        Examples    = @(
            'What is wrong now: Get-IOFlowAlert -Active'
            'Malware: Get-IOFlowAlert -Kind Detection -Newest 10'
        )
    }
    'Get-IOFlowUsage' = @{
        Synopsis    = 'Lists usage for each policy, VM and disk, the busiest first.'
        Description = 'Usage is kept by the hour. A span in which some may be missing gives a warning. For prices, use
            ioflow bill.'
        Examples    = @(
            'Last night: Get-IOFlowUsage -From (Get-Date).Date -To (Get-Date).Date.AddHours(6)'
            'A month, as CSV: Get-IOFlowUsage -From 2027-01-01Z -To 2027-02-01Z | Export-Csv usage.csv -NoTypeInformation'
        )
    }
    'New-IOFlowToken' = @{
        Synopsis    = 'Makes a token, by default one that lets hosts join.'
        Description = 'The result has the Secret, which cannot be shown again, and the controller''s Fingerprint.'
        Examples    = @(
            'For a roll-out: $join = New-IOFlowToken -Duration 8h'
            'For a person: New-IOFlowToken ann -Role Administrator -Duration ''90d'''
        )
    }
    'Get-IOFlowToken' = @{
        Synopsis    = 'Lists tokens, those of hosts included.'
        Description = 'Secrets are not kept, so none is shown.'
        Examples    = @(
            'The hosts that have joined: Get-IOFlowToken host/*'
        )
    }
    'Revoke-IOFlowToken' = @{
        Synopsis    = 'Ends tokens at once.'
        Description = 'A host whose token is revoked keeps the rules that it has.'
        Examples    = @(
            'After a roll-out: $join | Revoke-IOFlowToken'
        )
    }
}
