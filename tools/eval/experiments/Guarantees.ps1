# IOFlow, section 6.1 and figure 8: floors beside an aggressive tenant, and who gets the capacity that others leave.

function Get-GuaranteePhases {
    @{ Name = 'Off'; Workers = $plan.Workers }
    @{ Name = 'On'; Workers = $plan.Workers }
    $busy = $plan.Tenants
    foreach ($idle in $plan.Tenants | Select-Object -First ([math]::Min(2, $plan.Tenants.Count - 1))) {
        $busy = @($busy | Select-Object -Skip 1)
        @{ Name = "$($idle.Name) idle"; Workers = @($busy | ForEach-Object { $_.Workers }) }
    }
    if ($busy | Where-Object { $_.Workers.Count -gt 1 }) {
        @{ Name = 'Half the workers'; Workers = @($busy | ForEach-Object { $_.Workers | Select-Object -First ([math]::Ceiling($_.Workers.Count / 2)) }) }
    }
}

function Measure-Guarantees {
    # Parts of what each tenant gets alone fit the device together, whatever their IO sizes.
    Disable-Policies
    $floors, $lines, $lineOf = @{}, @(), @{}
    foreach ($tenant in $plan.Tenants) {
        $alone = Get-Sum (Measure-Loads @($tenant.Workers | ForEach-Object { New-Load $_ })) BytesPerSecond
        $floors[$tenant.Name] = [math]::Max(1KB, [long]($alone * $tenant.Floor / 100))
        $colour = $lines.Count / 2
        $lineOf[$tenant.Name] = New-Line $tenant.Name $colour
        $lines += $lineOf[$tenant.Name], (New-Line "$($tenant.Name) floor" $colour -IsTarget)
    }

    $spans = [int][math]::Min(30.0, [math]::Floor($plan.Seconds * 5))
    $width, $clock, $marks = ($plan.Seconds / $spans), 0.0, @()
    $rows = foreach ($phase in Get-GuaranteePhases) {
        if ($phase.Name -eq 'On') {
            Set-Policies @($plan.Tenants | ForEach-Object { New-Policy $_.Name $_.Workers @{ min = "$($floors[$_.Name]) B/s" } }) @{ spare = 'by-min' }
        }
        $results = @(Measure-Loads @($phase.Workers | ForEach-Object { New-Load $_ }))
        foreach ($tenant in $plan.Tenants) {
            $own = @($results | Where-Object { $_.Worker.Tenant.Name -eq $tenant.Name })
            $series = [double[]]::new($spans)
            foreach ($result in $own | Where-Object { $_.Samples }) {
                $span = 0
                Get-Series $result $result.Samples[0].From $width $spans | ForEach-Object { $series[$span++] += $_ * $result.Size / 1MB }
            }
            0..($spans - 1) | ForEach-Object { Add-Point $lineOf[$tenant.Name] ($clock + ($_ + 0.5) * $width) $series[$_] }
            if (-not $own) { continue }
            $rate, $floor = (Get-Sum $own BytesPerSecond), [double]$floors[$tenant.Name]
            [pscustomobject]@{
                Phase = $phase.Name; Tenant = $tenant.Name; Workers = $own.Count; Iops = Get-Sum $own Iops
                MBPerSecond = $rate / 1MB; FloorMBPerSecond = $floor / 1MB; PercentOfFloor = 100 * $rate / $floor; Met = $rate -ge 0.95 * $floor
            }
        }
        $marks += , ($clock, $phase.Name)
        $clock += $plan.Seconds
    }
    foreach ($line in $lines | Where-Object { $_.IsTarget }) {
        0, $clock | ForEach-Object { Add-Point $line $_ ($floors[$plan.Tenants[$line.Colour].Name] / 1MB) }
    }
    @{
        Title = 'Bandwidth guarantees'; Rows = $rows; Plot = @{ X = 'Seconds'; Y = 'MB/s'; Lines = $lines; Phases = $marks }
        Text = 'Each tenant has a floor: a part of what it got alone. Off, the stages hold nothing. On, each should get 95% of its floor ' +
        'or more, and spare capacity goes in proportion to the floors. The phases are separate runs, drawn without their warm-ups.'
    }
}
