# IOFlow, section 6.2.1 and figure 10: the throughput that enforcement costs, by IO size.

function Measure-Overhead {
    $cases = @(if (-not ($plan.Workers | Where-Object { -not $_.PlainScratch })) { 'No stage' }) + 'Off', 'On'
    $floor = "$([math]::Floor(800 / $plan.Workers.Count) / 10)%"
    $rates = @{}
    # The cases take turns, so that a device that drifts favours none.
    foreach ($run in 1..$plan.Runs) {
        foreach ($case in $cases) {
            if ($case -eq 'On') { Set-Policies @($plan.Workers | ForEach-Object { New-Policy $_.Name $_ @{ min = $floor } }) } else { Disable-Policies }
            foreach ($size in $plan.Sizes) {
                $loads = $plan.Workers | ForEach-Object {
                    New-Load $_ @{ Size = $size; Writes = 50; Sequential = $false; Path = if ($case -eq 'No stage') { $_.PlainScratch } else { $_.Scratch } }
                }
                $rates["$case $size"] += @(Get-Sum (Measure-Loads $loads) Iops)
            }
        }
    }

    $lines = @(0..($cases.Count - 1) | ForEach-Object { New-Line $cases[$_] $_ })
    $rows = foreach ($size in $plan.Sizes) {
        $baseline = ($rates["$($cases[0]) $size"] | Measure-Object -Average).Average
        foreach ($line in $lines) {
            $iops = $rates["$($line.Name) $size"] | Measure-Object -Average -Minimum -Maximum
            Add-Point $line $line.Points.Count $iops.Average
            [pscustomobject]@{
                Bytes = $size; Case = $line.Name; Iops = $iops.Average; LeastIops = $iops.Minimum; MostIops = $iops.Maximum
                MBPerSecond = $iops.Average * $size / 1MB; PercentLost = 100 * (1 - $iops.Average / $baseline)
            }
        }
    }
    @{
        Title = 'Overhead by IO size'; Rows = $rows; Plot = @{ X = 'Bytes in a request'; Y = 'IOPS'; Lines = $lines; Labels = $plan.Sizes }
        Text = "All workers send random IO, half of it writes; runs of each case: $($plan.Runs). Off, the stages count IO and hold none. " +
        "On, each worker has a floor of $floor of the device. The loss is against the case '$($cases[0])'."
    }
}
