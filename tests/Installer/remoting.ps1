# Runs Install-IOFlow.ps1 with stand-ins for remoting and msiexec, and prints its results and what reached each host.
# The script's remote parts run here. The host "down" takes no session, "bad" fails to install, and "busy" needs a restart.
param([string]$Folder)
Set-Location -LiteralPath $Folder
$env:TMPDIR = (New-Item remote -ItemType Directory).FullName
Set-Content -LiteralPath 'io [1].msi' 'the package'

function New-PSSession([string]$ComputerName) {
    if ($ComputerName -eq 'down') { throw 'WinRM cannot complete the operation.' }
    $global:open++
    $ComputerName
}
function Remove-PSSession($Session) { $global:open-- }
function Invoke-Command($Session, [object[]]$ArgumentList, [scriptblock]$ScriptBlock) {
    $global:here = $Session
    & $ScriptBlock @ArgumentList
}
function Copy-Item($LiteralPath, $Destination, $ToSession) { Microsoft.PowerShell.Management\Copy-Item -LiteralPath $LiteralPath $Destination }
function Start-Process($FilePath, [string]$ArgumentList, [switch]$Wait, [switch]$PassThru) {
    if ($ArgumentList -notmatch '^/i "(.+?)" /qn /norestart /l\*v "(.+?)" ?(.*)$') { throw "msiexec cannot read $ArgumentList" }
    $global:calls += "$here, $(Get-Content -LiteralPath $Matches[1]): $($Matches[3])"
    Set-Content -LiteralPath $Matches[2] 'IOFlow: Running', ($here -eq 'bad' ? 'IOFlow: Set-up failed: no driver' : 'Done')
    @{ ExitCode = @{ bad = 1603; busy = 3010 }[$here] ?? 0 }
}

function Test-RollOut([string[]]$Hosts, [hashtable]$Options = @{}) {
    $global:open, $global:calls, $global:LASTEXITCODE = 0, @(), 0
    $results = try { $Hosts | & "$PSScriptRoot/../../tools/installer/Install-IOFlow.ps1" -Package 'io [1].msi' @Options 2>$null | ForEach-Object { "$($_.ComputerName) $($_.Status) $($_.Detail)".Trim() } }
    catch { "$_" }
    @{ results = @($results); calls = $calls; exitCode = $LASTEXITCODE; left = $open + @(Get-ChildItem remote -Filter ioflow-*).Count }
}

$settings = @{ Roles = 'host', 'file-server'; Controller = 'qos1', 'qos2'; JoinToken = 't'; Property = @{ account = 'a" PURGE="yes' } }
@{
    good      = Test-RollOut 'hv1', '', '# retired', ' busy ', 'hv1' $settings
    stopping  = Test-RollOut 'hv1', 'bad', 'hv3'
    keepGoing = Test-RollOut 'down', 'hv2' @{ KeepGoing = $true }
    whatIf    = Test-RollOut 'hv1' @{ WhatIf = $true }
    badName   = Test-RollOut 'hv1', '../hv2'
} | ConvertTo-Json -Depth 3 | Set-Content outcomes.json
