# For build.ps1: packages what it has built, in artifacts/packages.
. "$PSScriptRoot/msi.ps1"
. "$PSScriptRoot/deb.ps1"

function New-EmptyFolder([string]$Path) {
    if (Test-Path -LiteralPath $Path) { Remove-Item -LiteralPath $Path -Recurse -Force }
    (New-Item $Path -ItemType Directory).FullName
}

function Get-ProductVersion { [version](Select-Xml -LiteralPath Directory.Build.props '//Version').Node.InnerText }

function Get-ModuleFolder {
    $folder = 'artifacts/powershell/IOFlow'
    if (-not (Test-Path "$folder/IOFlow.psd1")) { throw "The packages hold the PowerShell module, which is not in $folder" }
    Convert-Path $folder
}

function Build-Package {
    $missing = 'clang', 'wixl', 'msibuild', 'msiinfo', 'gcab' | Where-Object { -not (Get-Command $_ -ErrorAction Ignore) }
    if ($missing) { throw "The MSI needs these on the PATH: $($missing -join ', '). See docs/installing.md" }
    $module = Get-ModuleFolder
    $folder = New-EmptyFolder artifacts/packages
    $windows = Convert-Path artifacts/bin
    if ($IsLinux) {
        Build-Deb (Convert-Path artifacts/bin) $module (Get-ProductVersion) $folder
        $windows = New-EmptyFolder artifacts/win-x64
        Invoke-Step 'Build the programs for Windows' { dotnet publish tools/cli --configuration Release --runtime win-x64 --self-contained --output $windows }
        Build-CoreForWindows $windows
    }
    Build-Msi $windows artifacts/drivers $module (Get-ProductVersion) $folder
    Copy-Item -LiteralPath "$PSScriptRoot/Install-IOFlow.ps1" $folder
    Get-ChildItem -LiteralPath $folder | ForEach-Object { Write-Note "artifacts/packages/$($_.Name)" }
}

# The same packages, uncompressed; the MSI has the programs for Wine, and a next version to upgrade to.
function Build-PackageForTests {
    $folder = New-EmptyFolder artifacts/packages/for-tests
    $version = Get-ProductVersion
    Build-Deb (Convert-Path artifacts/bin) (Get-ModuleFolder) $version $folder -Quick
    Build-Msi artifacts/wine/bin artifacts/drivers (Get-ModuleFolder) $version, "$($version.Major + 1).0.0" $folder -Quick
}
