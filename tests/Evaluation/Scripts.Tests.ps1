BeforeAll {
    Set-StrictMode -Version Latest
    $eval = "$PSScriptRoot/../../tools/eval"
    Get-ChildItem "$eval/lib", "$eval/experiments" | ForEach-Object { . $_.FullName }
    $real = Get-Content "$PSScriptRoot/diskspd-2.2-result.xml" -Raw
    $load = @{ Size = 4KB; Writes = 30; Sequential = $false; Depth = 4; WarmUp = 2; Seconds = 1.5; Path = 'D:\a b\x.vhdx'; Started = 1000 }

    function Read-Text([string]$Text) {
        Set-Content TestDrive:/w.psd1 $Text
        Read-Workload TestDrive:/w.psd1
    }
    $tenants = "Tenants = @{ Name = 'a'; Workers = @{ Folder = '/a' } }, @{ Name = 'b'; Workers = @{ Folder = 'D:\'; VMName = 'vm1' } }"
}

Describe 'DiskSpd' {
    It 'is asked for unbuffered IO of the given shape, and to make no file' {
        Get-DiskSpdArguments $load | Should -BeExactly @(-split '-b4096 -r -w30 -t1 -o4 -n -Z2M -W2 -d2 -Sh -L -D100 -Rxml'; 'D:\a b\x.vhdx')
        $reads = $load.Clone()
        $reads.Writes, $reads.Sequential = 0, $true
        (Get-DiskSpdArguments $reads)[0..6] | Should -BeExactly (-split '-b4096 -s -w0 -t1 -o4 -n -W2')
    }

    It 'gives its rate and latencies in a real result, which is not well-formed' {
        { [xml]$real } | Should -Throw
        $result = Read-DiskSpdResult $real $load
        $result.BytesPerSecond | Should -Be 65069056
        $result.MeanMs | Should -Be 0.062
        $result.Percentiles | Should -Be 0.053, 0.056, 0.063, 0.076, 0.088, 0.116, 0.556
    }

    # The real result was made without -D. These lines have the form that DiskSpd's XmlResultParser.cpp prints.
    It 'gives samples that count from the end of the warm-up' {
        $samples = '<Iops><Bucket SampleMillisecond="100" Read="700" Write="300" Total="1000"/><Bucket SampleMillisecond="200" Read="0" Write="0" Total="3000"/></Iops>'
        $result = Read-DiskSpdResult ($real -replace '</Latency>', "</Latency>$samples") $load
        Get-Series $result 1002 0.1 3 | ForEach-Object { [math]::Round($_) } | Should -Be 1000, 3000, 0
    }

    It 'is quoted when it fails: <Text>' -ForEach @(
        @{ Text = '<Results><TimeSpan><Error>interrupted</Error></TimeSpan></Results>'; Said = '*interrupted*' }
        @{ Text = 'Error opening file'; Said = '*not XML: Error opening file' }
        @{ Text = '<Results/>'; Said = '*has no*' }
    ) {
        { Read-DiskSpdResult $Text $load } | Should -Throw $Said
    }
}

Describe 'A workload' {
    It 'runs DiskSpd in a VM, and gives each worker a file of its own' {
        $plan = Read-Text "@{ $tenants }"
        $plan.Workers[1].Tool | Should -Be DiskSpd
        @($plan.Workers.File | Select-Object -Unique).Count | Should -Be 2
        $plan.Urgent.Name | Should -Be b
        (Read-Workload "$eval/workload.psd1").Workers.Count | Should -Be 8
    }

    It 'is refused with the cause: <Said>' -ForEach @(
        @{ Line = 'Second = 5'; Said = "*unknown key 'Second'*" }
        @{ Line = "Seconds = '5'"; Said = '*Seconds must be a number*without quotes*' }
        @{ Line = 'Sizes = 1000'; Said = '*multiple of 512*' }
        @{ Line = "Urgent = 'c'"; Said = '*no tenant has that name' }
        @{ Line = 'Runs = ('; Said = '*w.psd1:1: *' }
    ) {
        { Read-Text "@{ $tenants; $Line }" } | Should -Throw $Said
    }

    It 'runs no code' {
        { Read-Text "@{ $tenants; Urgent = (New-Item '$TestDrive/ran') }" } | Should -Throw
        Test-Path "$TestDrive/ran" | Should -BeFalse
    }
}

Describe 'The results' {
    It 'call a rate settled at the first of three samples near the ceiling' {
        Get-SettlingTime 500, 105, 300, 95, 100, 108, 100 100 | Should -Be 0.3
        Get-SettlingTime 500, 105, 100 100 | Should -BeNullOrEmpty
    }

    It 'keep names as text, and numbers in one form' {
        Format-HtmlTable ([pscustomobject]@{ Folder = '<script>'; Rate = 1.5 }) | Should -Contain '<tr><td>&lt;script&gt;</td><td>1.5</td></tr>'
    }
}
