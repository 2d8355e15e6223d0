# A load as fio's arguments, and fio's output as a result. See Load.ps1.

# The file goes by its bare name, since fio splits a path at colons.
function Get-FioArguments([hashtable]$Load) {
    '--name=eval', '--output-format=json', '--thread', '--ioengine=libaio', '--direct=1', '--allow_file_create=0', '--time_based'
    '--randrepeat=0', '--norandommap', '--unified_rw_reporting=1', '--lat_percentiles=1', "--percentile_list=$($Percentiles -join ':')"
    "--filename=$($Load.Worker.File)", "--bs=$($Load.Size)", "--iodepth=$($Load.Depth)"
    "--rw=$(if ($Load.Sequential) { 'rw' } else { 'randrw' })", "--rwmixwrite=$($Load.Writes)"
    "--ramp_time=$($Load.WarmUp)", "--runtime=$([long](1000 * $Load.Seconds))ms"
    "--write_iops_log=$($Load.Log)", "--log_avg_msec=$SampleMs", '--log_unix_epoch=1'
}

function Read-FioResult([string]$Text, [hashtable]$Load) {
    # Notes can come before the report.
    $job = ($Text.Substring([math]::Max(0, $Text.IndexOf('{'))) | ConvertFrom-Json).jobs[0].mixed
    if (-not $job.total_ios) { throw "fio completed no IO on $($Load.Path)" }

    # A line has the time at which a sample ends, the rate and the direction. A sample with no IO has no line.
    $last = @{}
    $samples = foreach ($line in [IO.File]::ReadAllLines("$($Load.Log)_iops.1.log")) {
        $time, $iops, $direction, $null = [double[]]$line.Split(',')
        $from = if ($last[$direction] -gt $time - 2 * $SampleMs) { $last[$direction] } else { $time - $SampleMs }
        $last[$direction] = $time
        @{ From = $from / 1000; To = $time / 1000; Iops = $iops }
    }
    @{
        # After a ramp, fio's own rates are too low.
        BytesPerSecond = 1000 * $job.io_bytes / $job.runtime
        MeanMs = $job.lat_ns.mean / 1e6
        Percentiles = @($job.lat_ns.percentile.PSObject.Properties | ForEach-Object { $_.Value / 1e6 })
        Samples = @($samples)
    }
}
