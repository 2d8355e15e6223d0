# Runs the Pester tests of tools/eval that need no deployment, in a culture with a decimal comma.
param([string]$Pester)
$ErrorActionPreference = 'Stop'
$ProgressPreference = 'SilentlyContinue'
Import-Module $Pester
[cultureinfo]::CurrentCulture = 'de-DE'
$result = Invoke-Pester "$PSScriptRoot/Scripts.Tests.ps1" -PassThru
exit [int]($result.Result -ne 'Passed' -or $result.PassedCount -eq 0)
