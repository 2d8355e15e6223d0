Describe "Hyper-V's objects" {
    BeforeEach { Reset-Policy }

    It 'make one policy, in one change' {
        $before = (Get-IOFlowPolicyStore).Generation
        $policy = (New-TestVM sql1), (New-TestVM "it's ""a"", [b]: #ü") | New-IOFlowPolicy gold -MaximumIops 100
        $policy.Match[0].vms | Should -BeExactly sql1, "it's ""a"", [b]: #ü"
        (Get-IOFlowPolicyStore).Generation | Should -Be ($before + 1)
        Get-IOFlowVM | Should -BeNullOrEmpty
        (New-TestVM sql9 | Set-IOFlowPolicy gold -PassThru).AppliesTo | Should -Be 'vms: sql9'
    }

    It 'go by their ids where their names would fit other VMs' {
        Set-IOFlowVM taken -Uid 2001
        $vms = 'web*', 'VM1..3', 'twin', 'twin', 'taken' | ForEach-Object { New-TestVM $_ }
        $policy = $vms | New-IOFlowPolicy odd -MaximumIops 100
        (Get-IOFlowVM $policy.Match[0].vms).VMId | Should -Be $vms.Id
        ($vms[0] | Get-IOFlowPolicy).Name | Should -Be odd
        { 'web*' | Set-IOFlowCap -MaximumIops 1 } | Should -Throw '*would read as a wildcard*'
    }

    It 'name each disk by its base file, for its own VM' {
        $a, $b = (New-TestVM a), (New-TestVM b)
        $drives = (New-TestDrive $a "\\fs1\vms\log_$(New-Guid).avhdx"), (New-TestDrive $b 'D:\os.vhdx'), (New-TestDrive $b 'D:\log.vhdx')
        ($drives | New-IOFlowPolicy disks).AppliesTo | Should -Be 'vms: a, b; disks: log.vhdx or vms: b; disks: os.vhdx'
        $drives[2] | Remove-IOFlowPolicyMember disks
        (Get-IOFlowPolicy).AppliesTo | Should -Be 'vms: a; disks: log.vhdx or vms: b; disks: os.vhdx'
        { New-TestDrive $a 'Disk 2 10.00 GB' 2 | New-IOFlowPolicy raw } | Should -Throw '*no virtual disk*'
    }

    It 'join and leave a policy' {
        Reset-Policy 'policies: [{ name: web, match: { vms: ["web*"] } }, { name: gold, match: { vms: [a] } }]'
        New-TestVM web1 | Add-IOFlowPolicyMember gold -WarningVariable warnings
        $warnings.Message -like "*'web' comes first*" | Should -HaveCount 1
        (Get-IOFlowPolicy gold).AppliesTo | Should -Be 'vms: a, web1'
        { Remove-IOFlowPolicyMember web -VMName web1 } | Should -Throw "*does not list 'web1'*"
        New-TestVM web1 | Remove-IOFlowPolicyMember gold -VMName a
        (Get-IOFlowPolicy gold).Match | Should -BeNullOrEmpty
    }

    It 'mean nothing, and not everything, when there are none' {
        Reset-Policy 'policies: [{ name: gold, match: { vms: [a] } }]'
        { @() | New-IOFlowPolicy new -Volume X } | Should -Throw 'No VM was piped in*'
        { @() | Set-IOFlowPolicy gold -Weight 5 } | Should -Throw 'No VM was piped in*'
        { Get-Item $Lab | Set-IOFlowCap -MaximumIops 1 } | Should -Throw '*names no VM*'
        @() | Get-IOFlowPolicy | Should -BeNullOrEmpty
        @() | Remove-IOFlowPolicy
        Get-Order | Should -Be gold
    }

    It "leave a policy's whole name as text" {
        Reset-Policy 'policies: [{ name: "a*" }, { name: a1 }, { name: "a[1]" }, { name: a2 }]'
        Remove-IOFlowPolicy 'a[1]'
        $remote = [Management.Automation.PSSerializer]::Deserialize([Management.Automation.PSSerializer]::Serialize((Get-IOFlowPolicy 'a*')))
        $remote | Remove-IOFlowPolicy
        Get-Order | Should -Be 'a1 a2'
    }
}
