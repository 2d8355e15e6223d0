# IOFlow, section 6.2.2 and figure 13: how soon the rate follows a ceiling that is changed under load.

function Get-SmallReads([hashtable]$Changes = @{}) {
    $plan.Workers | ForEach-Object { New-Load $_ ($Changes + @{ Size = 4KB; Writes = 0; Sequential = $false }) }
}

function Get-Ceilings {
    Disable-Policies
    $free = Get-Sum (Measure-Loads (Get-SmallReads)) Iops
    $plan.Steps | ForEach-Object { [long][math]::Max(1.0, $free * $_ / 100) }
}

# From the change to the first of three samples in a row that are within 10% of the ceiling.
function Get-SettlingTime([double[]]$Series, [double]$Ceiling) {
    $inRow = 0
    for ($index = 0; $index -lt $Series.Count; $index++) {
        $inRow = if ([math]::Abs($Series[$index] - $Ceiling) -le 0.1 * $Ceiling) { $inRow + 1 } else { 0 }
        if ($inRow -eq 3) { return [double](($index - 2) * $SampleMs / 1000) }
    }
}

# One load runs through all the steps. Returns a row for each, and the rates as a line.
function Measure-Steps([long[]]$Ceilings, [string]$Enforce, [hashtable]$Line) {
    $seconds, $width = [math]::Max(1.0, $plan.Seconds), ($SampleMs / 1000)
    $apply = { param($Ceiling) Set-Policies (New-Policy 'all' $plan.Workers @{ max = "$Ceiling IOPS"; enforce = $Enforce }) }
    & $apply $Ceilings[0]
    $loads = @(Get-SmallReads @{ WarmUp = 0; Seconds = $plan.WarmUp + $seconds * $Ceilings.Count })
    Start-Loads $loads
    $start = $loads[-1].Started + $plan.WarmUp
    $changes = foreach ($step in 1..($Ceilings.Count - 1)) {
        Start-Sleep -Milliseconds ([math]::Max(0.0, 1000 * ($start + $step * $seconds - (Get-Now))))
        $asked = Get-Now
        & $apply $Ceilings[$step]
        @{ Step = $step; Asked = $asked; Applied = Get-Now }
    }
    $results = @(Complete-Loads $loads)

    $over = ($results | ForEach-Object { $_.Samples[-1].To } | Measure-Object -Minimum).Minimum
    foreach ($change in $changes) {
        $ceiling, $end = $Ceilings[$change.Step], [math]::Min($over, $start + ($change.Step + 1) * $seconds)
        $steady = [math]::Max($change.Applied, $end - $seconds / 2)
        if ($steady -ge $end) { throw "ioflow apply took longer than a step of $seconds s; raise Seconds" }
        $iops = Get-Series $results $steady ($end - $steady) 1
        [pscustomobject]@{
            Enforce = $Enforce; FromIops = $Ceilings[$change.Step - 1]; CeilingIops = $ceiling; Iops = $iops
            ErrorPercent = 100 * ($iops / $ceiling - 1); ApplySeconds = [double]($change.Applied - $change.Asked)
            SettleSeconds = Get-SettlingTime (Get-Series $results $change.Asked $width ([math]::Floor(($end - $change.Asked) / $width))) $ceiling
        }
    }
    foreach ($iops in Get-Series $results $start $width ([math]::Floor(($over - $start) / $width))) { Add-Point $Line (($Line.Points.Count + 0.5) * $width) $iops }
}

function Get-StepPlot([long[]]$Ceilings, [hashtable[]]$Lines) {
    $target = New-Line 'Ceiling' 6 -IsTarget
    foreach ($step in 0..($Ceilings.Count - 1)) {
        $step, ($step + 1) | ForEach-Object { Add-Point $target ($_ * [math]::Max(1.0, $plan.Seconds)) $Ceilings[$step] }
    }
    @{ X = 'Seconds'; Y = 'IOPS'; Lines = $Lines + $target }
}

function Measure-Convergence {
    $ceilings, $line = (Get-Ceilings), (New-Line 'Achieved' 0)
    $rows = @(Measure-Steps $ceilings 'auto' $line)
    @{
        Title = 'Convergence on a new ceiling'; Rows = $rows; Plot = Get-StepPlot $ceilings $line
        Text = 'All workers share one ceiling, and read 4 KB at random. Times count from the start of ioflow apply. The rate has settled at the ' +
        "first of three samples of $SampleMs ms in a row that are within 10% of the ceiling; an empty cell means that it never did. Iops is over the step's second half."
    }
}
