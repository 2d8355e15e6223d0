#Requires -Version 5.1
<#
.SYNOPSIS
Installs or upgrades IOFlow on a list of hosts, over PowerShell remoting.

.DESCRIPTION
For one host after another, it copies the MSI, runs it silently, fetches its log, and writes one result. It stops at the
first host that fails, which its MSI has rolled back, and lists the rest as Skipped. It ends with an error if any host
has failed. It restarts no host.

.PARAMETER ComputerName
The hosts, also from the pipeline. Blank lines and lines that start with # are left out.

.PARAMETER Package
The MSI.

.PARAMETER Roles
What each host is to be. An upgrade keeps this, like every setting that is left out.

.PARAMETER Controller
The controller's address, or those of the active one and its standby.

.PARAMETER Fingerprint
The SHA-256 of the controller's certificate.

.PARAMETER JoinToken
From 'ioflow token create --role join'. Default: IOFLOW_JOIN.

.PARAMETER Property
Other properties of the MSI, such as @{ SCANNER = 'amsi' }.

.PARAMETER LogFolder
Where each host's log goes, as HOST.log.

.PARAMETER Credential
An administrator of the hosts. Default: you.

.PARAMETER KeepGoing
Go on after a host has failed.

.EXAMPLE
Get-Content hosts.txt | .\Install-IOFlow.ps1 -Package .\ioflow-0.1.0-x64.msi -Roles host -Controller qos1 -Fingerprint $hex -JoinToken $token

.EXAMPLE
.\Install-IOFlow.ps1 (Get-ClusterNode).Name -Package .\ioflow-0.2.0-x64.msi
#>
[CmdletBinding(SupportsShouldProcess)]
param(
    [Parameter(Mandatory, Position = 0, ValueFromPipeline)] [AllowEmptyString()] [string[]]$ComputerName,
    [Parameter(Mandatory)] [string]$Package,
    [ValidateSet('host', 'file-server', 'controller', 'tools')] [string[]]$Roles,
    [string[]]$Controller,
    [string[]]$Fingerprint,
    [string]$JoinToken = $env:IOFLOW_JOIN,
    [hashtable]$Property = @{},
    [string]$LogFolder = 'ioflow-logs',
    [pscredential]$Credential,
    [switch]$KeepGoing
)
begin {
    Set-StrictMode -Version Latest
    $ErrorActionPreference = 'Stop'
    $hosts = @()
}
process {
    $hosts += @($ComputerName | ForEach-Object { $_.Trim() } | Where-Object { $_ -and -not $_.StartsWith('#') })
}
end {
    if (-not $hosts) { throw 'The list of hosts is empty.' }
    if (-not (Test-Path -LiteralPath $Package -PathType Leaf)) { throw "There is no package at $Package." }
    $hosts | Where-Object { [uri]::CheckHostName($_) -eq 'Unknown' } | ForEach-Object { throw "'$_' is not a host's name or address." }

    $properties = @{} + $Property
    $named = @{ ROLES = $Roles -join ','; CONTROLLER = $Controller -join ','; FINGERPRINT = $Fingerprint -join ','; JOIN_TOKEN = $JoinToken }
    $named.Keys | Where-Object { $named[$_] } | ForEach-Object { $properties[$_] = $named[$_] }
    $settings = foreach ($name in $properties.Keys | Sort-Object) {
        if ($name -notmatch '^[A-Z_]+\z') { throw "'$name' is not the name of a property." }
        # msiexec reads a doubled quotation mark as one, and gives a backslash no meaning.
        '{0}="{1}"' -f $name.ToUpperInvariant(), "$($properties[$name])".Replace('"', '""')
    }

    function Install-OnHost([string]$Name, [string]$Log) {
        $login = if ($Credential) { @{ Credential = $Credential } } else { @{} }
        $session = New-PSSession -ComputerName $Name @login
        try {
            $msi = Invoke-Command -Session $session -ScriptBlock {
                Join-Path (New-Item -ItemType Directory -Path ([IO.Path]::GetTempPath()) -Name "ioflow-$([guid]::NewGuid())").FullName 'ioflow.msi'
            }
            try {
                Copy-Item -LiteralPath $Package -Destination $msi -ToSession $session
                $outcome = Invoke-Command -Session $session -ArgumentList $msi, "$settings" -ScriptBlock {
                    param($Msi, $Settings)
                    $installer = Start-Process msiexec.exe "/i `"$Msi`" /qn /norestart /l*v `"$Msi.log`" $Settings" -Wait -PassThru
                    @{ ExitCode = $installer.ExitCode; Log = @(Get-Content -LiteralPath "$Msi.log" -ErrorAction Ignore | ForEach-Object { "$_" }) }
                }
            }
            finally {
                Invoke-Command -Session $session -ArgumentList $msi -ScriptBlock { param($Msi) Remove-Item -LiteralPath (Split-Path $Msi) -Recurse -Force }
            }
        }
        finally { Remove-PSSession -Session $session }
        Set-Content -LiteralPath $Log -Value $outcome.Log -Encoding UTF8
        $outcome
    }

    $failed = @()
    foreach ($name in $hosts | Select-Object -Unique) {
        $result = [pscustomobject]@{ ComputerName = $name; Status = 'Skipped'; Detail = ''; Log = $null }
        if (($KeepGoing -or -not $failed) -and $PSCmdlet.ShouldProcess($name, "Install $Package")) {
            try {
                $log = Join-Path (New-Item -ItemType Directory -Path $LogFolder -Force).FullName "$($name.Replace(':', '-')).log"
                $outcome = Install-OnHost $name $log
                $result.Log = $log
                if ($outcome.ExitCode -notin 0, 3010) {
                    $cause = $outcome.Log | Select-String 'IOFlow: (Set-up failed: .*|[A-Z_]+ (has|must|is) .*)', 'IOFlow -- (.*)' -CaseSensitive | Select-Object -First 1
                    throw "msiexec exited with $($outcome.ExitCode)$(if ($cause) { ": $($cause.Matches[0].Groups[1].Value)" })"
                }
                $result.Status = if ($outcome.ExitCode -eq 0) { 'Installed' } else { 'RestartNeeded' }
            }
            catch {
                $result.Status = 'Failed'
                $result.Detail = $_.Exception.Message
                $failed += $name
            }
        }
        $result
    }
    if ($failed) { Write-Error "IOFlow was not installed on $($failed -join ', ')." -ErrorAction Continue; exit 1 }
}
