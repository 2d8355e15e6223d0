# Replaces the deployment's policy set and puts it back, through the ioflow command line.

function Invoke-IOFlow([hashtable]$Deployment, [string[]]$Arguments, [int[]]$Accept = 0) {
    # On Windows a program writes in the console's code page, which may lack the letters of a name.
    $encoding = $null
    if ($env:OS -eq 'Windows_NT' -and $Host.Name -eq 'ConsoleHost') { $encoding, [Console]::OutputEncoding = [Console]::OutputEncoding, [Text.UTF8Encoding]::new($false) }
    try {
        Start-Program 'ioflow' $Deployment.Program ($Arguments + '--json' + $Deployment.Options)
        $result = Complete-Program 'ioflow' 120
    }
    finally { if ($encoding) { [Console]::OutputEncoding = $encoding } }
    if ($result.ExitCode -notin $Accept) { throw "ioflow $($Arguments[0]) exited with $($result.ExitCode): $($result.Errors.Trim())" }
    $result.Output
}

function Get-Deployment([string]$Program, [string]$State) {
    $deployment = @{ Program = Find-Program $Program; Options = @(if ($State) { '--state', $State }); Saved = $null; IsTouched = $false; Stranded = $false; Warned = @{} }
    $deployment.Status = Invoke-IOFlow $deployment 'status' | ConvertFrom-Json
    if (-not $deployment.Status.stages) { throw 'the controller has no stage' }
    foreach ($stage in $deployment.Status.stages | Where-Object status -NotIn 'Ok', 'Updating') {
        throw "the stage $($stage.host):$($stage.stage) is $($stage.status); see 'ioflow status'"
    }
    $deployment.Original = $deployment.Generation = $deployment.Status.generation
    $deployment
}

# Generation 0 is a controller's before its first apply, and is not kept.
function Get-RestoreCommand([hashtable]$Deployment) {
    if ($Deployment.Original) { 'rollback', $Deployment.Original } else { 'apply', $Deployment.Saved, '--force' }
}

function Save-PolicySet([hashtable]$Deployment, [string]$Path) {
    $text = Invoke-IOFlow $Deployment 'export'
    [IO.File]::WriteAllText($Path, $text)
    $Deployment.Saved = $Path
    Write-Host "The policy set is replaced until the end. If this script is killed, run: ioflow $(Get-RestoreCommand $Deployment)"
}

# Of the deployment's own set only the shares stay, for their capacities, and the retention, lest usage be dropped early.
function Set-Policies([hashtable[]]$Policies, [hashtable]$Settings = @{}, [hashtable]$Enforce = @{}) {
    $own = [IO.File]::ReadAllText($deployment.Saved) | ConvertFrom-Json
    $document = $Settings + @{ version = 1; shares = $own.shares; policies = $Policies }
    if ($own.PSObject.Properties['retention']) { $document['retention'] = $own.retention }
    foreach ($name in $Enforce.psbase.Keys) {
        if (-not $own.shares.PSObject.Properties[$name]) { $own.shares | Add-Member -NotePropertyName $name -NotePropertyValue ([pscustomobject]@{}) }
        $own.shares.$name | Add-Member -NotePropertyName enforce -NotePropertyValue $Enforce[$name] -Force
    }
    $path = Join-Path $work 'policy.json'
    [IO.File]::WriteAllText($path, (ConvertTo-Json $document -Depth 10))

    $deployment.IsTouched = $true
    $reply = Invoke-IOFlow $deployment 'apply', $path, '--if-generation', $deployment.Generation | ConvertFrom-Json
    $deployment.Generation = $reply.generation
    foreach ($problem in $reply.problems | Where-Object { $_.message -notmatch "mode is 'observe'|high priority and no 'max'" }) {
        if (-not $deployment.Warned[$problem.message]) { Write-Warning $problem.message }
        $deployment.Warned[$problem.message] = $true
    }
}

function New-Policy([string]$Name, [hashtable[]]$Workers, [hashtable]$Settings = @{}) {
    $match = @($Workers | ForEach-Object { if ($_.VMName) { @{ vms = @($_.VMName) } } else { @{ disks = @($_.File) } } })
    $Settings + @{ name = "$($plan.Id) $Name"; match = $match }
}

# The stages count IO, and hold none.
function Disable-Policies { Set-Policies @($plan.Workers | ForEach-Object { New-Policy $_.Name $_ }) @{ mode = 'observe' } }

# It reports a failure and does not throw, so that the rest of the cleaning goes on.
function Restore-PolicySet([hashtable]$Deployment) {
    if (-not $Deployment.IsTouched) { return }
    try {
        # An apply that is still on its way must not come after this.
        Stop-Program 'ioflow' -Patience 30
        $reply = Invoke-IOFlow $Deployment (Get-RestoreCommand $Deployment) -Accept 0, 3 | ConvertFrom-Json
        Write-Host "The policy set of generation $($Deployment.Original) is back."
        if ($reply.pending) { Write-Warning "It has not reached every stage yet; see 'ioflow status'." }
    }
    catch {
        $Deployment.Stranded = $true
        Write-Warning "The policy set is NOT back: $_"
        Write-Warning "Run: ioflow $(Get-RestoreCommand $Deployment)"
    }
}
