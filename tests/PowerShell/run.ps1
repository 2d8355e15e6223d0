# Runs the Pester tests in the lab of ModuleTests.cs: a controller with the stages fs1 and hv1, and another with TLS.
param([string]$Module, [string]$Pester, [string]$Lab, [int]$ClientSlave)
$ErrorActionPreference = 'Stop'
$ProgressPreference = 'SilentlyContinue'
Import-Module $Module, $Pester
Remove-Item Env:IOFLOW_CONTROLLER, Env:IOFLOW_FINGERPRINT, Env:IOFLOW_TOKEN -ErrorAction Ignore
& "$PSScriptRoot/names.ps1" | Set-Content "$Lab/names.txt"

# A culture with a decimal comma, and in which the lower case of I is not i.
[cultureinfo]::CurrentCulture = 'tr-TR'

function Reset-Policy([string]$Lines) {
    $null = Connect-IOFlow -StateFolder "$Lab/state"
    Get-IOFlowCap | Remove-IOFlowCap
    Set-Content "$Lab/reset.yaml" "version: 1`n$Lines"
    Import-IOFlowPolicy "$Lab/reset.yaml" -Force -WarningAction SilentlyContinue
}

function Get-Stored { ioflow export --json --state "$Lab/state" | ConvertFrom-Json }

function Get-Order { (Get-IOFlowPolicy).Name -join ' ' }

function Wait-Result([scriptblock]$Query) {
    foreach ($attempt in 1..600) {
        if ($result = & $Query) { return $result }
        Start-Sleep -Milliseconds 100
    }
    throw "nothing came of $Query"
}

# These two have the properties of Hyper-V's objects that tell one kind from the other.
function New-TestVM([string]$Name, [guid]$Id = (New-Guid)) {
    [pscustomobject]@{ Name = $Name; VMName = $Name; Id = $Id; VMId = $Id; Path = 'C:\VMs\a.b' }
}

function New-TestDrive($VM, [string]$Path, $DiskNumber) {
    [pscustomobject]@{ Name = 'Hard Drive'; VMName = $VM.Name; VMId = $VM.Id; Path = $Path; ControllerLocation = 0; DiskNumber = $DiskNumber }
}

$configuration = New-PesterConfiguration
# The last ends a slave.
$configuration.Run.Path = 'Module', 'Connection', 'Policy', 'Pipeline', 'Import', 'Fleet' | ForEach-Object { "$PSScriptRoot/$_.Tests.ps1" }
$configuration.Run.Exit = $true
$configuration.Output.Verbosity = 'Detailed'
$configuration.TestResult.Enabled = $true
$configuration.TestResult.OutputFormat = 'JUnitXml'
$configuration.TestResult.OutputPath = "$Lab/pester.xml"
$WarningPreference = 'SilentlyContinue'
Invoke-Pester -Configuration $configuration
