Describe 'A fleet under load' {
    BeforeAll {
        Reset-Policy 'vms: { vm1: { uid: 2001 }, "vm[2]": { uid: 2002 } }'
        $null = New-IOFlowPolicy limited -VMName vm1 -MaximumIops 200
        $options = '--direct=1 --ioengine=libaio --iodepth=4 --rw=randread --bs=16k --size=16m --time_based --runtime=120 --output=/dev/null',
        "--name=a --uid=2001 --filename=$Lab/hv1/disk0.vhdx --name=b --uid=2002 --filename=$Lab/hv1/disk1.vhdx --rate_iops=300"
        $fio = Start-Process fio ($options -join ' ') -PassThru
    }
    AfterAll { $fio.Kill($true); $fio.WaitForExit() }

    It 'shows which limit binds, and where' {
        $flow = Wait-Result { New-TestVM vm1 | Get-IOFlowFlow | Where-Object { $_.Limit -and $_.StorageNodeIOPS } }
        $flow | Should -BeOfType IOFlow.PowerShell.Flow
        $flow.PolicyName, $flow.FilePath, $flow.Limit, $flow.InitiatorNodeName, $flow.StorageNodeName, $flow.Status |
            Should -Be limited, disk0.vhdx, 'max 200 IOPS', hv1, fs1, Ok
        [Math]::Round($flow.InitiatorIOPS / $flow.RequestsPerSecond), [Math]::Round($flow.InitiatorBandwidth / $flow.InitiatorIOPS / 1KB) | Should -Be 2, 8
        $flow | Out-String -Width 200 | Should -Match 'vm1 +disk0.vhdx +limited .* max 200 IOPS +Ok'

        ($flow | Get-IOFlowPolicy).Name, (Get-IOFlowPolicy limited | Get-IOFlowFlow).InitiatorName | Should -Be limited, vm1
        Get-IOFlowFlow vm1 -Status InsufficientThroughput | Should -BeNullOrEmpty
        $queues = Get-IOFlowQueue vm1
        $queues.HostName + $queues.Role | Should -Be hv1, fs1, client, server
        $queues[0].Requests | Should -BeGreaterThan 0
        (Get-IOFlowVolume X).IOPS | Should -BeGreaterThan 0
        $queues, (Get-IOFlowVolume), (Get-IOFlowHost) | ForEach-Object { $_ | Out-String -Width 200 } | Should -Match 'InFlight|Ok'
    }

    It 'caps a VM with no policy, until the cap expires' {
        $flow = Wait-Result { Get-IOFlowFlow 'vm[2]' }
        $flow.PolicyName | Should -Be ''
        $null = $flow | Set-IOFlowCap -MaximumIops 50
        (Wait-Result { Get-IOFlowFlow | Where-Object Limit -Like 'cap*' }).InitiatorName | Should -Be 'vm[2]'

        $null = $flow | Set-IOFlowCap -MaximumIops 50 -Duration 2s
        Wait-Result { -not (Get-IOFlowCap) -and (Get-IOFlowFlow 'vm[2]').Limit -eq '' }
    }

    It 'lists usage, which CSV keeps' {
        $row = Wait-Result { Get-IOFlowUsage vm1 -From (Get-Date).AddHours(-1) | Where-Object Requests } | ConvertTo-Csv | ConvertFrom-Csv
        $row.PolicyName, ($row.Bytes / $row.Requests), ($row.NormalizedIOs / $row.Requests) | Should -Be limited, 16KB, 2
        Get-IOFlowUsage -From 2020-01-01Z -To 2020-02-01Z | Should -BeNullOrEmpty
        $fio.Kill($true)
    }

    It 'lists alerts' {
        $null = New-IOFlowPolicy scanned -VMName root -Route scanner -Unscanned Allow
        Set-Content "$Lab/hv1/new.txt" text
        $alert = Wait-Result { Get-IOFlowAlert -Kind ScanFailed -Newest 1 }
        $alert.FilePath, $alert.Volume, $alert.Scanner | Should -Be new.txt, X, scanner
        $alert | Out-String -Width 200 | Should -Match 'ScanFailed .*new.txt'
        Get-IOFlowAlert -Active | Where-Object State -NE Raised | Should -BeNullOrEmpty
        Remove-IOFlowPolicy scanned
    }

    It 'calibrates a volume' {
        $folder = New-Item "$Lab/a ""b"" c" -ItemType Directory
        { Measure-IOFlowVolume X -Folder "$Lab/none" } | Should -Throw '*is not a folder*'
        $result = Measure-IOFlowVolume x -Folder $folder -Size 16MB -LoadDuration 100ms -Force
        $volume = Get-IOFlowVolume X
        $result.CapacityIops | Should -BeGreaterThan 0
        $volume.IsCalibrated, $volume.CapacityIops | Should -Be $true, $result.CapacityIops
    }

    It 'says which host lacks a change, until that host is removed' {
        Get-IOFlowHost | ForEach-Object { "$($_.Name) $($_.Status) $($_.Generation)" } |
            Should -Be ('fs1', 'hv1' | ForEach-Object { "$_ Ok $((Get-IOFlowPolicyStore).Generation)" })
        Stop-Process $ClientSlave
        $lost = Wait-Result { Get-IOFlowHost | Where-Object Status -EQ LostCommunication }

        { Set-IOFlowPolicy limited -MaximumIops 300 -Timeout 100ms } | Should -Throw '*is stored, but not yet in force on hv1:*' -ErrorId 'Pending,*'
        (Get-IOFlowPolicy limited).MaximumIops | Should -Be 300
        $lost | Remove-IOFlowHost
        Set-IOFlowPolicy limited -MaximumIops 400
        (Get-IOFlowHost).Name | Should -Be fs1
    }
}
