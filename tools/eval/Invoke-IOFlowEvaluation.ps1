#Requires -Version 5.1
<#
.SYNOPSIS
Runs the IOFlow paper's experiments against a deployment, and writes CSV files and an HTML report for each.

.DESCRIPTION
It loads the storage fully, with DiskSpd on Windows and in VMs and with fio on Linux, on scratch files of its own.
Meanwhile its own policies replace the deployment's. It puts those back at the end, also after a failure or Ctrl-C.

.PARAMETER Workload
The tenants and where their load runs. Start from workload.psd1, beside this script.

.PARAMETER Experiment
Any of Guarantees, Priority, Overhead, Convergence and Placement. Default: all that the deployment can run.

.PARAMETER Output
A new or empty folder for the results.

.PARAMETER State
The state folder of a controller on this machine. Otherwise ioflow finds it as usual, as by IOFLOW_CONTROLLER and IOFLOW_TOKEN.

.PARAMETER IOFlow
The ioflow program.

.PARAMETER Credential
An administrator of the VMs that the workload names.

.EXAMPLE
.\Invoke-IOFlowEvaluation.ps1 -Workload lab.psd1 -Experiment Guarantees, Priority -Credential (Get-Credential)
#>
[CmdletBinding(SupportsShouldProcess)]
param(
    [Parameter(Mandatory)] [string]$Workload,
    [string[]]$Experiment,
    [string]$Output = "ioflow-eval-$(Get-Date -Format yyyyMMdd-HHmmss)",
    [string]$State,
    [string]$IOFlow = 'ioflow',
    [pscredential]$Credential
)
Set-StrictMode -Version Latest
$ErrorActionPreference = 'Stop'
foreach ($part in Get-ChildItem -LiteralPath "$PSScriptRoot/lib", "$PSScriptRoot/experiments" -Filter *.ps1) { . $part.FullName }

$known = 'Guarantees', 'Priority', 'Overhead', 'Convergence', 'Placement'
# From another shell, a list comes as one word.
$asked = @($Experiment -split '[, ]' -ne '')
foreach ($name in $asked | Where-Object { $_ -notin $known }) { throw "there is no experiment '$name'; choose from $($known -join ', ')" }
$chosen = @($known | Where-Object { -not $asked -or $_ -in $asked })

$plan = Read-Workload $Workload
$Output = $PSCmdlet.GetUnresolvedProviderPathFromPSPath($Output)
if ((Test-Path -LiteralPath $Output) -and (Get-ChildItem -LiteralPath $Output -Force)) { throw "$Output is not an empty folder; name another with -Output" }
$deployment = Get-Deployment $IOFlow $(if ($State) { $PSCmdlet.GetUnresolvedProviderPathFromPSPath($State) })
if (-not $PSCmdlet.ShouldProcess("policy generation $($deployment.Original)", "Replace it while running $($chosen -join ', ')")) { return }
$ConfirmPreference = 'None'

$work = (New-Item -ItemType Directory -Path ([IO.Path]::GetTempPath()) -Name $plan.Id).FullName
try {
    foreach ($worker in $plan.Workers) { Connect-Worker $worker $Credential }
    $null = [IO.Directory]::CreateDirectory($Output)
    Save-PolicySet $deployment (Join-Path $Output 'policy-before.json')
    $shares = Initialize-Workers
    if ('Placement' -in $chosen -and ($obstacle = Get-PlacementObstacle $shares)) {
        if ($asked) { throw $obstacle }
        Write-Warning "$obstacle, so it is left out"
        $chosen = $chosen -ne 'Placement'
    }
    foreach ($name in $chosen) {
        Write-Host "Running $name"
        Write-Report (& "Measure-$name" $shares) (Join-Path $Output $name.ToLowerInvariant())
    }
}
finally {
    # After Ctrl-C, any output to the pipeline would end this block.
    $null = Restore-PolicySet $deployment
    foreach ($worker in $plan.Workers) { $null = Disconnect-Worker $worker }
    Remove-Item -LiteralPath $work -Recurse -Force
}
if ($deployment.Stranded) { throw 'the results are written, but the policy set is not back' }
