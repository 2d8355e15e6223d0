# IOFlow, section 6.1 and figure 9: the latency of an urgent tenant beside the others' flood.

function Enable-Priority([hashtable]$Enforce = @{}) {
    Set-Policies @($plan.Tenants | ForEach-Object {
            New-Policy $_.Name $_.Workers @{ priority = if ($_.Name -eq $plan.Urgent.Name) { 'high' } else { 'normal' } }
        }) -Enforce $Enforce
}

# One request at a time, so that its latency is not that of its own queue.
function Measure-Urgent([string]$Case, [switch]$Alone) {
    $flood = @($plan.Workers | Where-Object { -not $Alone -and $_.Tenant.Name -ne $plan.Urgent.Name } | ForEach-Object { New-Load $_ })
    $results = @(Measure-Loads ($flood + @($plan.Urgent.Workers | ForEach-Object { New-Load $_ @{ Depth = 1 } })))
    $urgent = @($results | Select-Object -Skip $flood.Count)
    $iops = Get-Sum $urgent Iops
    $row = [ordered]@{
        Case = $Case; Iops = $iops; OthersMBPerSecond = (Get-Sum ($results | Select-Object -First $flood.Count) BytesPerSecond) / 1MB
        MeanMs = ($urgent | ForEach-Object { $_.MeanMs * $_.Iops } | Measure-Object -Sum).Sum / $iops
    }
    foreach ($index in 0..($Percentiles.Count - 1)) {
        $row["P$($Percentiles[$index])Ms"] = ($urgent | ForEach-Object { $_.Percentiles[$index] } | Measure-Object -Maximum).Maximum
    }
    [pscustomobject]$row
}

function Get-LatencyPlot([object[]]$Rows) {
    $lines = @()
    foreach ($row in $Rows) {
        $lines += New-Line $row.Case $lines.Count
        0..($Percentiles.Count - 1) | ForEach-Object { Add-Point $lines[-1] $_ $row."P$($Percentiles[$_])Ms" }
    }
    @{ X = 'Percentile'; Y = 'Latency in ms'; Lines = $lines; Labels = $Percentiles; IsLogarithmic = $true }
}

function Measure-Priority {
    Disable-Policies
    $rows = (Measure-Urgent 'Alone' -Alone), (Measure-Urgent 'Off')
    Enable-Priority
    $rows += Measure-Urgent 'On'
    @{
        Title = "The latency of $($plan.Urgent.Name)"; Rows = $rows; Plot = Get-LatencyPlot $rows
        Text = 'Each of its workers sends one request at a time: alone, beside the other tenants with the stages holding nothing, and ' +
        'beside them with high priority. A percentile is that of its slowest worker.'
    }
}
