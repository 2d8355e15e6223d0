Describe 'Policies' {
    BeforeEach { Reset-Policy }

    It 'can say all that a policy file can, and read it back' {
        Set-IOFlowPolicyStore -Mode Enforce -IOPSNormalizationSize 16KB -Spare ByMin -CongestionFactor 0.7 -CongestionDscp 34 -CongestionPcp 4 `
            -CongestionDirections Both -PromotionOrder FairnessFirst -PromotionBelowPercent 80 -Retention 30d
        Set-IOFlowVolume X -Path \\fs1\vms -CapacityIOBandwidth 400MB -CapacityIops 50000 -Threshold 20ms -Enforce Auto
        Set-IOFlowVolume Y -CapacityIops 20000
        Set-IOFlowVM sql1 -Uid 2001
        Set-IOFlowVM sql2 -VMId 5D9E9825-1973-4B27-9AF1-BA77940A4066
        $sales = New-IOFlowPolicy sales -PolicyId 11111111-2222-3333-4444-555555555555 -MinimumIops 1000 -Weight 200 -Spare ByWeight
        $log = New-IOFlowPolicy sql-log -ParentPolicy $sales -VMName sql1, sql2 -Disk log.vhdx -Operation Write -Volume X -MaximumIops 4000 -Priority High -Latency 10ms
        $office = New-IOFlowPolicy Büro -MinimumPercent 30 -MaximumIops 5000 -MaximumIOBandwidth 100MB -Enforce Server -Match @(
            @{ VMs = 'VM1..3', 'test-*'; shares = 'Y' }
            @{ FILES = 'backup\**\*.bak'; users = 'CONTOSO\backup'; hosts = 'hv1'; shares = 'Y'; operations = 'read', 'create' })
        $bronze = New-IOFlowPolicy bronze -VMName web-* -PolicyType PerVM -MaximumIops 300 -BurstIops 3000 -BurstDuration 60s
        $elastic = New-IOFlowPolicy elastic -VMName cache1 -PolicyType Dedicated -GearBaseIops 600 -GearCount 4
        $untrusted = New-IOFlowPolicy untrusted -VMName test-* -Route scanner -Unscanned Allow
        $traffic = New-IOFlowPolicy traffic -VMName sql2 -SourceAddress 10.0.0.0/24 -DestinationAddress fd00::/8, 10.0.1.0/24 -Port 445 -Protocol tcp `
            -MaximumIOBandwidth 125000000 -Dscp 46 -Pcp 5
        $null = Set-IOFlowCap -VMName web-7 -MaximumIops 100 -Expires 2127-01-04T08:00:00Z

        Export-IOFlowPolicy "$Lab/made.yaml"
        (Get-Content "$PSScriptRoot/../Compatibility/Frozen/policy-1.yaml") -replace '2027', '2127' | Set-Content "$Lab/wanted.yaml"
        $made, $wanted = 'made', 'wanted' | ForEach-Object {
            $file = ioflow validate "$Lab/$_.yaml" --json 2> $null | ConvertFrom-Json
            $file.policies | Where-Object name -NE sales | ForEach-Object { $_.PSObject.Properties.Remove('id') }
            $file | ConvertTo-Json -Depth 9 -Compress
        }
        $made | Should -BeExactly $wanted

        $sales.PolicyId, $sales.MinimumIops, $sales.Weight, $sales.Spare | Should -Be '11111111-2222-3333-4444-555555555555', 1000, 200, ByWeight
        $log.ParentPolicy, $log.Priority, $log.Latency.TotalMilliseconds | Should -Be sales, high, 10
        $office.MinimumPercent, $office.MaximumIops, $office.MaximumIOBandwidth, $office.Enforce | Should -Be 30, 5000, 100MB, Server
        $bronze.PolicyType, $bronze.BurstIops, $bronze.BurstDuration.TotalSeconds | Should -Be PerVM, 3000, 60
        $elastic.PolicyType, $elastic.GearBaseIops, $elastic.GearCount | Should -Be Dedicated, 600, 4
        $untrusted.Route + $untrusted.Unscanned | Should -Be scanner, Allow
        $traffic.MaximumIOBandwidth, $traffic.Dscp, $traffic.Pcp, $traffic.Match[0].network.ports[0] | Should -Be 125000000, 46, 5, 445
        (Get-IOFlowPolicyStore).PSObject.Properties.Value | Select-Object -Skip 1 |
            Should -Be Enforce, 16KB, ByMin, 0.7, 34, 4, Both, FairnessFirst, 80, (New-TimeSpan -Days 30)
        $volume = Get-IOFlowVolume x
        $volume.Path, $volume.CapacityIOBandwidth, $volume.Threshold.TotalMilliseconds | Should -Be '\\fs1\vms', 400MB, 20
        (Get-IOFlowVM sql1).Uid | Should -Be 2001
        Get-IOFlowPolicy bronze | Out-String -Width 200 | Should -Match 'bronze +PerVM +0\S* +300\S* +0 +vms: web-\*'

        $generation = (Get-IOFlowPolicyStore).Generation
        $office, $traffic | ForEach-Object { $_ | Set-IOFlowPolicy -Match $_.Match }
        (Get-IOFlowPolicyStore).Generation | Should -Be $generation

        Remove-IOFlowVolume Y
        Get-IOFlowVM *2 | Remove-IOFlowVM
        Set-IOFlowPolicyStore -Clear Congestion -IOPSNormalizationSize 0
        $stored = Get-Stored
        $stored.shares.PSObject.Properties.Name, $stored.vms.PSObject.Properties.Name, $stored.normalization, $stored.congestion | Should -Be X, sql1, none, $null
    }

    It 'puts a new policy <Where> <Old>' -ForEach @(
        @{ Old = '{}'; New = @{ VMName = 'sql1' }; Where = 'ahead of' }
        @{ Old = '{ vms: ["sql*"] }'; New = @{ VMName = 'SQL1', 'web1' }; Where = 'ahead of' }
        @{ Old = '{ vms: [VM01..30] }'; New = @{ VMName = 'VM07..9' }; Where = 'ahead of' }
        @{ Old = '{ vms: [VM1..30] }'; New = @{ VMName = 'VM31' }; Where = 'behind' }
        @{ Old = '{ vms: [sql1] }'; New = @{ VMName = 'sql1'; Operation = 'Write' }; Where = 'ahead of' }
        @{ Old = '{ shares: [X] }'; New = @{ VMName = 'sql1' }; Where = 'ahead of' }
        @{ Old = '{ network: {} }'; New = @{ Port = 445 }; Where = 'ahead of' }
        @{ Old = '{ vms: [sql1] }'; New = @{ VMName = 'sql1', 'sql2' }; Where = 'behind' }
        @{ Old = '{ vms: [sql1, web1] }'; New = @{ VMName = 'sql*' }; Where = 'behind' }
        @{ Old = '{ vms: [sql1], disks: [log.vhdx] }'; New = @{ VMName = 'sql1' }; Where = 'behind' }
    ) {
        Reset-Policy "policies: [{ name: scan, match: {}, route: scanner }, { name: old, match: $Old }]"
        $null = New-IOFlowPolicy new @New
        Get-Order | Should -Be ($Where -eq 'behind' ? 'scan old new' : 'scan new old')
    }

    It 'places a tier when it gets its first member, and takes a parent by its id' {
        Reset-Policy 'policies: [{ name: rest, match: {}, max: 900 IOPS }, { name: gold }, { name: silver }, { name: pool }]'
        Add-IOFlowPolicyMember gold -VMName sql1
        Set-IOFlowPolicy silver -VMName web1 -ParentPolicy (Get-IOFlowPolicy pool).PolicyId
        Get-Order | Should -Be 'gold silver rest pool'
        (Get-IOFlowPolicy silver).ParentPolicy | Should -Be pool
    }

    It 'takes a place from -Before and -After' {
        Reset-Policy 'policies: [{ name: a }, { name: b }]'
        $null = New-IOFlowPolicy c -Before b
        $null = New-IOFlowPolicy d -After a
        Get-Order | Should -Be 'a d c b'
        Set-IOFlowPolicy a, c -After b
        Get-Order | Should -Be 'd b a c'
    }

    It 'changes only what is given, and keeps the id and the children through a rename' {
        Reset-Policy 'policies: [{ name: pool }, { name: p, parent: pool, match: { vms: [a], disks: [d.vhdx] }, min: 10 IOPS, max: [500 IOPS, 1 MB/s], latency: 5 ms }]'
        $pool = Get-IOFlowPolicy pool
        Set-IOFlowPolicy pool -NewName 2027-01-04T08:00:00+01:00
        Set-IOFlowPolicy p -MaximumIops 123.456 -MinimumIOBandwidth 0 -VMName b -Clear Latency
        $stored = (Get-Stored).policies[1]
        $stored.max + $stored.min + $stored.latency | Should -Be '123.4560 IOPS', '1 MB/s', '10 IOPS', $null
        (Get-IOFlowPolicy -PolicyId $pool.PolicyId).Name | Should -BeExactly '2027-01-04T08:00:00+01:00'

        $changed = Get-IOFlowPolicy -ParentPolicy 2027-01-04T08:00:00+01:00 | Set-IOFlowPolicy -MaximumIops 0 -MinimumIops 0 -PassThru
        $changed.MaximumIops, $changed.MinimumIops, $changed.MaximumIOBandwidth, $changed.AppliesTo | Should -Be 0, 0, 1MB, 'vms: b; disks: d.vhdx'
        Remove-IOFlowPolicy *
        Get-Order | Should -Be ''
        Restore-IOFlowPolicy
        (Get-IOFlowPolicy p).MaximumIOBandwidth | Should -Be 1MB
        (Get-IOFlowHistory -Newest 2).Action | Should -Be rollback, edit
    }

    It 'names the cause of a refusal, and changes nothing then or with -WhatIf' {
        Reset-Policy "shares: { X: { capacity: 1000 IOPS } }`npolicies: [{ name: all, match: {}, max: 900 IOPS }]"
        $before = (Get-IOFlowPolicyStore).Generation
        { New-IOFlowPolicy gold -VMName a -MinimumIops 1500 -WhatIf } | Should -Throw "Policy 'gold': *not admitted*" -ErrorId 'Refused,*'
        { New-IOFlowPolicy gold -VMName a -After all } | Should -Throw "*can never match: its requests go to 'all';*"
        { New-IOFlowPolicy gold -VMName a -MaximumIops -5 } | Should -Throw '*negative*'
        { New-IOFlowPolicy gold -Match @{ vm = 'a' } } | Should -Throw "*'vm'*"
        { New-IOFlowPolicy gold -Match @{ vms = $null } } | Should -Throw "*'vms' is empty*"
        { New-IOFlowPolicy gold -VMName $null -Volume X } | Should -Throw '-VMName is null or empty*'
        { New-IOFlowPolicy gold -VMName a -All } | Should -Throw '*whole match*'
        { New-IOFlowPolicy gold -MinimumIops 1 -MinimumPercent 1 } | Should -Throw 'Give only one of*'
        { New-IOFlowPolicy gold -Latency 10 } | Should -Throw "*'10' is not a length of time*"
        { New-IOFlowPolicy ALL } | Should -Throw -ErrorId 'Exists,*'
        { Remove-IOFlowPolicy all, none } | Should -Throw "There is no policy 'none'." -ErrorId 'NotFound,*'
        { Set-IOFlowPolicy -MaximumIops 1 } | Should -Throw 'Give -Name*'
        { Set-IOFlowCap -MaximumIops 1 } | Should -Throw 'Say which IO*'
        { Set-IOFlowCap -All } | Should -Throw 'A cap needs*'
        { Set-IOFlowCap -All -MaximumIops 1 -Expires 2001-01-01 } | Should -Throw '*in the future*'
        { Set-IOFlowCap -All -MaximumIops 1 -Duration 48:00:00 } | Should -Throw '*is not a length of time*'
        New-IOFlowPolicy gold -VMName a -WhatIf | Should -BeNullOrEmpty
        Remove-IOFlowPolicy all -WhatIf
        (Get-IOFlowPolicyStore).Generation | Should -Be $before
    }

    It 'warns of what it changes, and not of other policies' {
        Reset-Policy 'policies: [{ name: old, match: { vms: [gone] } }]'
        $null = New-IOFlowPolicy new -VMName typo -WarningVariable warnings
        $warnings.Message | Should -Be "Policy 'new': 'typo' matches no VM now"
    }

    It 'loses no edit to others that are made at the same time' {
        1..4 | ForEach-Object -Parallel {
            Import-Module $using:Module
            $null = Connect-IOFlow -StateFolder "$using:Lab/state"
            foreach ($number in 1..3) { $null = New-IOFlowPolicy "p$_-$number" -WarningAction SilentlyContinue }
        }
        (Get-IOFlowPolicy).Count | Should -Be 12
    }

    It 'renews and ends a temporary cap, and leaves a permanent one under it' {
        $null = Set-IOFlowCap -VMName b, a -MaximumIops 900 -Permanent
        $null = Set-IOFlowCap -VMName a, b -MaximumIops 100
        $cap = Set-IOFlowCap -VMName B, A -MaximumIOBandwidth 1MB -Duration 48h
        [Math]::Round(($cap.Expires - (Get-Date)).TotalHours) | Should -Be 48
        (Get-IOFlowCap a).MaximumIops | Should -Be 900, 0

        $cap | Remove-IOFlowCap -WarningVariable warnings
        $warnings | Should -BeNullOrEmpty
        (Get-IOFlowCap).MaximumIops | Should -Be 900
        { Remove-IOFlowCap -VMName a } | Should -Throw 'There is no cap*'
        Remove-IOFlowCap -VMName a, b
        (Get-Stored).caps | Should -BeNullOrEmpty
    }
}
