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

    It 'refuses a table that is no export' {
        Set-Content "$Lab/other.csv" 'a,b', '1,2'
        { Import-IOFlowPolicy "$Lab/other.csv" } | Should -Throw '*other.csv*Nothing has changed.'
    }
}
