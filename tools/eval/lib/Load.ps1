# Runs workers' loads. A result has Iops, BytesPerSecond, MeanMs, a latency for each of $Percentiles, and Samples:
# rates with their From and To, in seconds of this machine's clock.

$Percentiles = 25, 50, 75, 90, 95, 99, 99.9
$SampleMs = 100

function Get-Now { [DateTimeOffset]::UtcNow.ToUnixTimeMilliseconds() / 1000 }

function Get-Sum($Tables, [string]$Key) {
    $sum = 0.0
    foreach ($table in $Tables) { $sum += $table[$Key] }
    $sum
}

# The load of the worker's tenant, but for the changes.
function New-Load([hashtable]$Worker, [hashtable]$Changes = @{}) {
    $load = @{ Worker = $Worker; Path = $Worker.Scratch; Seconds = $plan.Seconds; WarmUp = $plan.WarmUp; Log = Join-Path $work $Worker.File }
    'Size', 'Writes', 'Sequential', 'Depth' | ForEach-Object { $load[$_] = $Worker.Tenant[$_] }
    $Changes.Keys | ForEach-Object { $load[$_] = $Changes[$_] }
    $load
}

function Start-Loads([hashtable[]]$Loads) {
    foreach ($load in $Loads) {
        $worker = $load.Worker
        $arguments = @(& "Get-$($worker.Tool)Arguments" $load)
        $folder = $load.Path.Substring(0, $load.Path.Length - $worker.File.Length)
        Invoke-Agent $worker 'Start-Program' @{ Key = $worker.File; Program = $worker.Program; Arguments = $arguments; Folder = $folder }
        $load.Started = Get-Now
    }
}

function Complete-Loads([hashtable[]]$Loads) {
    # All end before any result is read, since reading takes the processor from those that still run.
    foreach ($load in $Loads) {
        $load.Ended = Invoke-Agent $load.Worker 'Complete-Program' @{ Key = $load.Worker.File; Patience = $load.WarmUp + $load.Seconds + 120 }
    }
    foreach ($load in $Loads) {
        $worker, $ended = $load.Worker, $load.Ended
        if ($ended.ExitCode -ne 0) {
            $said = if ($ended.Errors) { $ended.Errors } else { $ended.Output }
            throw "worker $($worker.Name): $($worker.Tool) exited with $($ended.ExitCode): $($said.Trim())"
        }
        $result = & "Read-$($worker.Tool)Result" $ended.Output $load
        $result + @{ Worker = $worker; Iops = $result.BytesPerSecond / $load.Size; Size = $load.Size }
    }
}

function Measure-Loads([hashtable[]]$Loads) {
    Start-Loads $Loads
    Complete-Loads $Loads
}

# The results' IOPS together, in each of Count spans of Width seconds.
function Get-Series([hashtable[]]$Results, [double]$From, [double]$Width, [int]$Count) {
    $series = [double[]]::new($Count)
    foreach ($result in $Results) {
        foreach ($sample in $result.Samples) {
            $start, $end = (($sample.From - $From) / $Width), (($sample.To - $From) / $Width)
            for ([int]$span = [math]::Max(0.0, [math]::Floor($start)); $span -lt $Count -and $span -lt $end; $span++) {
                $series[$span] += $sample.Iops * ([math]::Min($end, $span + 1.0) - [math]::Max($start, [double]$span))
            }
        }
    }
    $series
}
