# Prepares each worker's machine, here or in a VM, and leaves it as it was.

function Invoke-Agent([hashtable]$Worker, [string]$Function, [hashtable]$Parameters) {
    $call = { param($Function, $Parameters) $ErrorActionPreference = 'Stop'; & $Function @Parameters }
    try {
        if ($Worker.Session) { Invoke-Command -Session $Worker.Session -ScriptBlock $call -ArgumentList $Function, $Parameters }
        else { & $call $Function $Parameters }
    }
    catch { throw "worker $($Worker.Name): $($_.Exception.GetBaseException().Message)" }
}

# It changes nothing, so a mistake in the workload shows before the policy set is touched.
function Connect-Worker([hashtable]$Worker, [pscredential]$Credential) {
    if ($Worker.VMName) {
        $target = if ($Worker.ComputerName) { @{ ComputerName = $Worker.ComputerName } } else { @{ VMName = $Worker.VMName } }
        if ($Credential) { $target.Credential = $Credential }
        elseif (-not $Worker.ComputerName) { throw "PowerShell Direct needs -Credential for the VM '$($Worker.VMName)'" }
        $Worker.Session = New-PSSession @target
        Invoke-Command -Session $Worker.Session -FilePath (Join-Path $PSScriptRoot 'Agent.ps1')
    }
    $Worker.Program = Invoke-Agent $Worker 'Find-Program' @{ Name = $Worker.Program }
    $Worker.Scratch = Invoke-Agent $Worker 'Join-Folder' @{ Folder = $Worker.Folder; File = $Worker.File }
    if ($Worker.PlainFolder) { $Worker.PlainScratch = Invoke-Agent $Worker 'Join-Folder' @{ Folder = $Worker.PlainFolder; File = $Worker.File } }
}

# Writes the scratch files, and returns the shares at whose stages that showed.
function Initialize-Workers {
    Disable-Policies
    $shares = @{}
    $readFlows = { (Invoke-IOFlow $deployment 'flows' | ConvertFrom-Json).flows | ForEach-Object { $shares[$_.policy] += @($_.share) } }
    $sinceRead = [Diagnostics.Stopwatch]::StartNew()
    foreach ($worker in $plan.Workers) {
        Invoke-Agent $worker 'New-Scratch' @{ Path = $worker.Scratch; Size = $plan.FileSize }
        if ($worker.PlainScratch -and -not (Invoke-Agent $worker 'Test-Path' @{ LiteralPath = $worker.PlainScratch })) {
            throw "worker $($worker.Name): its PlainFolder does not have the files of its Folder"
        }
        # An idle flow is listed for a minute.
        if ($sinceRead.Elapsed.TotalSeconds -gt 10) { & $readFlows; $sinceRead.Restart() }
    }
    $deadline = (Get-Date).AddSeconds(10)
    do {
        Start-Sleep -Milliseconds 300
        & $readFlows
        $unseen = @($plan.Workers | Where-Object { -not $shares["$($plan.Id) $($_.Name)"] })
    } while ($unseen -and (Get-Date) -lt $deadline)
    if ($unseen) { throw "worker $($unseen[0].Name): no stage of this controller has seen its IO in $($unseen[0].Folder)" }
    $plan.Workers | ForEach-Object { $shares["$($plan.Id) $($_.Name)"] } | Sort-Object -Unique
}

function Disconnect-Worker([hashtable]$Worker) {
    try {
        if ($Worker.Scratch) {
            Invoke-Agent $Worker 'Stop-Program' @{ Key = $Worker.File }
            Invoke-Agent $Worker 'Remove-Scratch' @{ Path = $Worker.Scratch }
        }
    }
    catch { Write-Warning "$($Worker.Scratch) may be left: $_" }
    if ($Worker.Session) { Remove-PSSession $Worker.Session -ErrorAction Continue }
}
