# A load as DiskSpd's arguments, and its XML as a result. See Load.ps1.

# Without -c it makes no file. -n keeps it from putting every worker of a machine on the first processor.
function Get-DiskSpdArguments([hashtable]$Load) {
    "-b$($Load.Size)", $(if ($Load.Sequential) { '-s' } else { '-r' }), "-w$($Load.Writes)", '-t1', "-o$($Load.Depth)", '-n'
    if ($Load.Writes) { '-Z2M' }
    "-W$($Load.WarmUp)", "-d$([math]::Ceiling($Load.Seconds))", '-Sh', '-L', "-D$SampleMs", '-Rxml', $Load.Path
}

function Read-DiskSpdResult([string]$Text, [hashtable]$Load) {
    # DiskSpd escapes no text, so the parts that have names and paths are left out.
    try { $results = [xml]($Text -replace '(?s)<(System|Profile|Path)>.*?</\1>') }
    catch { throw "DiskSpd's output is not XML: $($Text.Substring(0, [math]::Min(500, $Text.Length)))" }
    foreach ($fault in $results.SelectNodes('//Error')) { throw "DiskSpd failed: $($fault.InnerText)" }
    $read = {
        param([string]$Path)
        $nodes = $results.SelectNodes("/Results/TimeSpan/$Path")
        if (-not $nodes.Count) { throw "DiskSpd's result has no $Path" }
        ($nodes | ForEach-Object { [double]$_.InnerText } | Measure-Object -Sum).Sum
    }

    # Its samples count from the end of the warm-up, and it does not say when that was.
    $samples = foreach ($bucket in $results.SelectNodes('/Results/TimeSpan/Iops/Bucket')) {
        $to = $Load.Started + $Load.WarmUp + [double]$bucket.SampleMillisecond / 1000
        @{ From = $to - $SampleMs / 1000; To = $to; Iops = [double]$bucket.Total }
    }
    @{
        BytesPerSecond = (& $read 'Thread/Target/BytesCount') / (& $read 'TestTimeSeconds')
        MeanMs = & $read 'Latency/AverageTotalMilliseconds'
        Percentiles = @($Percentiles | ForEach-Object { & $read "Latency/Bucket[Percentile=$_]/TotalMilliseconds" })
        Samples = @($samples)
    }
}
