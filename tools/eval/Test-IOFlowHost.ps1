#Requires -Version 5.1
<#
.SYNOPSIS
Tests the IOFlow driver on a Windows lab host, and prints one pass/fail table.

.DESCRIPTION
Run it elevated, on a Hyper-V host that you can afford to crash, with the driver installed and the IOFlowSlave service
stopped. It loads the driver, runs a controller and a slave of its own, limits one scratch file, and unloads the driver
under load. It removes what it has made, and leaves the driver unloaded. It exits with 1 unless every check passes.

.PARAMETER Path
A folder for a scratch file of 1 GB: on an SMB share, or on a local volume of this Hyper-V host.

.PARAMETER VMName
A running VM that keeps its disk busy throughout. The test saves it and starts it again.

.PARAMETER IOFlow
The ioflow program.

.PARAMETER DiskSpd
The DiskSpd program, version 2.0 or later.

.PARAMETER Iops
The ceiling. The storage must do at least twice this.

.PARAMETER Seconds
The length of each measurement.

.EXAMPLE
verifier /standard /driver ioflow.sys; Restart-Computer
.\Test-IOFlowHost.ps1 -Path \\fs1\vms -VMName sql1 -IOFlow C:\IOFlow\ioflow.exe -DiskSpd C:\Tools\diskspd.exe
#>
[CmdletBinding()]
param(
    [Parameter(Mandatory)] [string]$Path,
    [Parameter(Mandatory)] [string]$VMName,
    [string]$IOFlow = 'ioflow',
    [string]$DiskSpd = 'diskspd',
    [ValidateRange(50, 1000000)] [int]$Iops = 500,
    [ValidateRange(1, 600)] [int]$Seconds = 20
)
Set-StrictMode -Version Latest
$ErrorActionPreference = 'Stop'

$IOFlow = (Get-Command $IOFlow -CommandType Application)[0].Source
$DiskSpd = (Get-Command $DiskSpd -CommandType Application)[0].Source
$name = "ioflow-test-$([guid]::NewGuid().ToString('N'))"
# On a local volume only virtual disks are governed, and those are known by their extension.
$scratch = Join-Path (Convert-Path -LiteralPath $Path) "$name.vhdx"
$work = (New-Item -ItemType Directory -Path ([IO.Path]::GetTempPath()) -Name $name).FullName
$state = Join-Path $work 'controller'
$started = [Collections.Generic.List[Diagnostics.Process]]::new()
$vmRequests = 0
$bypassed = @{}
$rows = [Collections.Generic.List[object]]::new()

function Start-Program([string]$Program, [string[]]$Arguments) {
    $log = Join-Path $work $started.Count
    $quoted = $Arguments | ForEach-Object { if ($_ -match '\s') { "`"$_`"" } else { $_ } }
    $process = Start-Process $Program $quoted -NoNewWindow -PassThru -RedirectStandardOutput "$log.out" -RedirectStandardError "$log.err"
    # Windows PowerShell loses the exit code unless the handle has been read.
    $null = $process.Handle
    $started.Add($process)
    [pscustomobject]@{ Name = Split-Path -Leaf $Program; Process = $process; Log = $log }
}

function Read-Output($Running, [string]$Stream = 'out') {
    "$(Get-Content -LiteralPath "$($Running.Log).$Stream" -Raw -Encoding UTF8)"
}

function Complete-Program($Running, [int]$Patience = 120) {
    $program = $Running.Name
    if (-not $Running.Process.WaitForExit(1000 * ($Patience + $Seconds))) { throw "$program hangs" }
    $Running.Process.WaitForExit()
    if ($Running.Process.ExitCode -ne 0) {
        throw "$program exited with $($Running.Process.ExitCode): $(Read-Output $Running 'err') $(Read-Output $Running)"
    }
    Read-Output $Running
}

function Invoke-Program([string]$Program, [string[]]$Arguments) { Complete-Program (Start-Program $Program $Arguments) }

function Get-Report([string[]]$Command) { Invoke-Program $IOFlow ($Command + '--json', '--state', $state) | ConvertFrom-Json }

function Wait-Until([string]$Failure, [scriptblock]$Condition) {
    $deadline = (Get-Date).AddSeconds(90)
    while (-not ($found = & $Condition)) {
        if ((Get-Date) -gt $deadline) { throw $Failure }
        Start-Sleep -Milliseconds 250
    }
    $found
}

function Start-IOFlow([string[]]$Arguments) {
    $running = Start-Program $IOFlow $Arguments
    $null = Wait-Until "ioflow $($Arguments[0]) does not start" {
        if ($running.Process.HasExited) { throw (Read-Output $running 'err') }
        (Read-Output $running) -match '^ready'
    }
}

function Start-DiskSpd { Start-Program $DiskSpd '-c1G', '-b8K', '-r', '-w30', '-t1', '-o16', '-W2', "-d$Seconds", '-Sh', '-Rxml', $scratch }

# DiskSpd does not escape its description of the system, so only its results are read as XML.
function Measure-Iops($Running) {
    $text = Complete-Program $Running -Patience 600
    if ($text -notmatch '(?s)<TimeSpan>\s*<TestTimeSeconds>.*</TimeSpan>') { throw "DiskSpd gave no result: $text" }
    $span = ([xml]$Matches[0]).TimeSpan
    $requests = ($span.SelectNodes('Thread/Target/IOCount') | ForEach-Object { [double]$_.InnerText } | Measure-Object -Sum).Sum
    [math]::Round($requests / [double]$span.TestTimeSeconds)
}

function Get-Bypassed {
    $counts = @{}
    foreach ($stage in (Get-Report status).stages) {
        $stage.bypassed.PSObject.Properties | ForEach-Object { $counts[$_.Name] += $_.Value }
    }
    $counts
}

function Get-VMRequests {
    $total = 0
    (Get-Report flows).flows | Where-Object { $_.vm -eq $VMName -and $_.disk } | ForEach-Object { $total += $_.stages[0].requests }
    $total
}

# The body returns what it has seen, or throws.
function Test-Step([string]$Check, [string[]]$Needs, [scriptblock]$Body) {
    Write-Progress 'Testing IOFlow' $Check
    $missing = @($rows | Where-Object { $_.Check -in $Needs -and $_.Result -ne 'Pass' })
    try {
        $result, $detail = if ($missing) { 'Skip', "needs: $($missing[0].Check)" } else { 'Pass', (& $Body) }
    }
    catch {
        $result, $detail = 'Fail', $_.Exception.Message
    }
    $rows.Add([pscustomobject]@{ Check = $Check; Result = $result; Detail = ("$detail" -replace '\s+', ' ').Trim() })
}

try {
    Test-Step 'Load' @() {
        if ((Invoke-Program fltmc 'filters') -notmatch '(?m)^ioflow\s') { $null = Invoke-Program fltmc 'load', 'ioflow' }
        'loaded'
    }
    Test-Step 'Driver Verifier' 'Load' {
        if ((Invoke-Program verifier '/query') -notmatch 'ioflow\.sys') {
            throw "it is not checking the driver; run 'verifier /standard /driver ioflow.sys' and restart"
        }
        'checking ioflow.sys'
    }
    Test-Step 'Attach' 'Load' {
        $instances = @((Invoke-Program fltmc 'instances', '-f', 'ioflow') -split '\r?\n' -match '\s\d{6}(\.\d+)?\s')
        if (-not $instances) { throw 'the driver is on no volume' }
        if ($scratch.StartsWith('\\') -and -not ($instances -match 'Device\\Mup')) { throw 'the driver is not above the SMB client' }
        "volumes: $($instances.Count)"
    }
    Test-Step 'Slave' 'Attach' {
        Start-IOFlow 'controller', '--state', $state, '--port', '0'
        $controller = (Get-Content -LiteralPath (Join-Path $state 'controller.url') -Raw).Trim()
        $join = (Get-Report 'token', 'create', '--role', 'join').secret
        Start-IOFlow 'slave', '--state', (Join-Path $work 'slave'), '--controller', $controller, '--join', $join
        $stages = Wait-Until 'no stage has connected; is the IOFlowSlave service still running?' {
            (Get-Report status).stages | Where-Object status -EQ 'Ok'
        }
        "stages: $(($stages | ForEach-Object role) -join ', ')"
    }
    Test-Step 'Ceiling' 'Slave' {
        $free = Measure-Iops (Start-DiskSpd)
        if ($free -lt 2 * $Iops) { throw "with no ceiling the storage does $free IOPS; choose a lower -Iops" }
        $policy = Join-Path $work 'policy.yaml'
        Set-Content -LiteralPath $policy "{version: 1, policies: [{name: host-test, match: {disks: [$name.vhdx]}, max: $Iops IOPS}]}"
        $null = Invoke-Program $IOFlow 'apply', $policy, '--state', $state
        $limited = Measure-Iops (Start-DiskSpd)
        $detail = "$limited IOPS under a ceiling of $Iops; $free with none"
        if ([math]::Abs($limited - $Iops) -gt 0.05 * $Iops) { throw $detail }
        $detail
    }
    # Its disks are opened anew, so that it is known by its own SID and not by the map of disks.
    Test-Step 'VM attributed' 'Slave' {
        Save-VM -Name $VMName
        Start-VM -Name $VMName
        $before, $bypassedBefore = (Get-VMRequests), (Get-Bypassed)
        Start-Sleep -Seconds $Seconds
        $script:vmRequests = (Get-VMRequests) - $before
        $bypassedAfter = Get-Bypassed
        $bypassedAfter.Keys | ForEach-Object { $bypassed[$_] = $bypassedAfter[$_] - $bypassedBefore[$_] }
        $detail = "$vmRequests requests to its disks in $Seconds s"
        if ($vmRequests -lt 100) { throw "$detail; is it busy? See also the bypass counters, and TrustDiskMap in docs/windows.md" }
        $detail
    }
    Test-Step 'Bypass counters' 'Slave' {
        $unseen = ('paging', 'nested', 'irql', 'unresolved', 'no-memory' | ForEach-Object { $bypassed[$_] + 0 } | Measure-Object -Sum).Sum
        $reasons = $bypassed.GetEnumerator() | Where-Object Value | Sort-Object Name | ForEach-Object { "$($_.Name) $($_.Value)" }
        $detail = "beside the VM's $vmRequests requests: $(if ($reasons) { $reasons -join ', ' } else { 'none' })"
        if ($vmRequests -eq 0 -or $unseen -gt 0.05 * $vmRequests) { throw $detail }
        $detail
    }
    Test-Step 'Unload under load' 'Slave' {
        $load = Start-DiskSpd
        Start-Sleep -Seconds 2
        $null = Invoke-Program fltmc 'unload', 'ioflow'
        if ((Invoke-Program fltmc 'filters') -match '(?m)^ioflow\s') { throw 'the driver is still listed' }
        "DiskSpd went on, and ended at $(Measure-Iops $load) IOPS"
    }
}
finally {
    $started.Reverse()
    $started | Where-Object { -not $_.HasExited } | ForEach-Object { $_.Kill(); $_.WaitForExit() }
    Remove-Item -LiteralPath $scratch, $work -Recurse -Force -ErrorAction SilentlyContinue
}

$rows | Format-Table -AutoSize -Wrap | Out-String -Width 160
exit [int][bool]($rows | Where-Object Result -NE 'Pass')
