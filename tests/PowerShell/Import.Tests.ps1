Describe 'Import-IOFlowPolicy' {
    BeforeEach { Reset-Policy 'policies: [{ name: rest, match: {}, max: 900 IOPS }]' }

    It 'takes back an export, and overwrites no edit unseen' {
        Export-IOFlowPolicy "$Lab/[1].json"
        $null = New-IOFlowPolicy edit
        { Import-IOFlowPolicy "$Lab/[1].json" } | Should -Throw '*Export-IOFlowPolicy*-Force' -ErrorId 'Conflict,*'
        Get-Order | Should -Be 'rest edit'
        Get-Item -LiteralPath "$Lab/[1].json" | Import-IOFlowPolicy -Force
        Get-Order | Should -Be rest
    }

    It 'reads UTF-16, and gives the line of a fault' {
        Set-Content "$Lab/bad.yaml" 'version: 1', 'policies:', '  - { name: Büro, max: 5 }' -Encoding Unicode
        { Import-IOFlowPolicy "$Lab/bad.yaml" } | Should -Throw "*bad.yaml:3: '5' needs a unit*"
        { Import-IOFlowPolicy "$Lab/none.yaml" } | Should -Throw 'There is no file*'
        { Import-IOFlowPolicy "$Lab/bad.yaml", "$Lab/reset.yaml" } | Should -Throw '*must be imported alone*'
    }

    It 'adds Storage QoS policies and disks to what is there, and can do so again' {
        $id, $vm = (New-Guid), (New-TestVM sql1)
        $gold = [pscustomobject]@{
            Name = 'Büro'; PolicyId = $id; ParentPolicy = [guid]::Empty; PolicyType = 'Dedicated'
            MinimumIops = 50; MaximumIops = 500; MaximumIOBandwidth = 10MB
        }
        $gold | ConvertTo-Json | Set-Content "$Lab/qos-policies.json" -Encoding Unicode
        @{ Path = 'D:\os.vhdx'; Policy = $id; Own = 70 }, @{ Path = 'D:\lost.vhdx'; Policy = New-Guid; Own = 0 } | ForEach-Object {
            [pscustomobject]@{ VMName = $vm.Name; VMId = $vm.Id; Path = $_.Path; QoSPolicyID = $_.Policy; MinimumIOPS = 0; MaximumIOPS = $_.Own }
        } | Export-Csv "$Lab/qos-disks.csv" -Delimiter ';'
        Set-IOFlowVM database -VMId $vm.Id

        Import-IOFlowPolicy "$Lab/qos-*" -WarningVariable warnings
        Import-IOFlowPolicy "$Lab/qos-*"

        Get-Order | Should -Be 'Büro rest'
        $policy = Get-IOFlowPolicy -PolicyId $id
        $policy.PolicyType, $policy.MinimumIops, $policy.MaximumIOBandwidth, $policy.AppliesTo | Should -Be Dedicated, 50, 10MB, 'vms: database; disks: os.vhdx'
        (Get-IOFlowCap database).MaximumIops | Should -Be 70
        $warnings.Message -like '*qos-disks.csv:3: *' | Should -HaveCount 1
    }

    It 'keeps the members and settings of an earlier import, and the names that are in use' {
        $id = New-Guid
        $null = New-IOFlowPolicy gold
        $exported = @{ Name = 'Gold'; PolicyId = $id; PolicyType = 'Aggregated'; MinimumIops = 0; MaximumIops = 500; MaximumIOBandwidth = 0 }
        [ordered]@{ value = @($exported); Count = 1 } | ConvertTo-Json | Set-Content "$Lab/tiers.json"
        Import-IOFlowPolicy "$Lab/tiers.json" -WarningVariable warnings
        Set-IOFlowPolicy -PolicyId $id -Weight 300
        foreach ($name in 'one', 'two') {
            [pscustomobject]@{ VMName = $name; VMId = New-Guid; Path = "D:\$name.vhdx"; QoSPolicyID = $id } | Export-Csv "$Lab/host.csv"
            Import-IOFlowPolicy "$Lab/tiers.json", "$Lab/host.csv"
        }
        Import-IOFlowPolicy "$Lab/tiers.json"

        $renamed = "Gold ($("$id".Substring(0, 8)))"
        $warnings.Message | Should -Contain "The name 'Gold' is in use, so that policy is '$renamed'."
        Get-Order | Should -Be "$renamed rest gold"
        $policy = Get-IOFlowPolicy -PolicyId $id
        $policy.Weight, $policy.MaximumIops, $policy.AppliesTo | Should -Be 300, 500, 'vms: one; disks: one.vhdx or vms: two; disks: two.vhdx'
    }

    It 'refuses a table that is no export' {
        Set-Content "$Lab/other.csv" 'a,b', '1,2'
        { Import-IOFlowPolicy "$Lab/other.csv" } | Should -Throw '*other.csv*Nothing has changed.'
    }
}
