# Builds the MSI with wixl, and finishes it with msibuild.

# An identifier that a file keeps from one version to the next.
function Get-MsiId([string]$Path) {
    '_' + [Convert]::ToHexString([Security.Cryptography.SHA256]::HashData([Text.Encoding]::UTF8.GetBytes($Path.ToLowerInvariant())), 0, 12)
}

# Returns the WiX elements of a folder's contents, and adds its files to $Files by their identifiers.
function Get-MsiFolder([string]$Folder, [string]$Place, [Collections.IDictionary]$Files) {
    foreach ($item in Get-ChildItem -LiteralPath $Folder -Force | Sort-Object Name) {
        $id = Get-MsiId "$Place/$($item.Name)"
        # To wixl, $ starts a variable.
        $name = [Security.SecurityElement]::Escape($item.Name).Replace('$', '$$')
        if ($item.PSIsContainer) { "<Directory Id='$id' Name='$name'>$(Get-MsiFolder $item.FullName "$Place/$($item.Name)" $Files)</Directory>" }
        elseif ($item.Extension -ne '.pdb') {
            $Files[$id] = $item.FullName
            "<Component Id='$id' Guid='*' Win64='yes'><File Id='$id' Name='$name' Source='$id' KeyPath='yes' /></Component>"
        }
    }
}

function Build-MsiActions([string]$Library) {
    $platform = $IsLinux ? '--target=x86_64-w64-mingw32', '--sysroot=/usr/x86_64-w64-mingw32', '-Wl,--entry=DllMain' : '--target=x86_64-pc-windows-msvc', '-Wl,/entry:DllMain'
    Invoke-Step "Build the MSI's custom actions" {
        clang @platform -std=c11 -O2 -Wall -Wextra -Wno-unused-parameter -Werror -fno-builtin -fno-stack-protector -nostdlib -shared -fuse-ld=lld `
            "$PSScriptRoot/actions.c" -lmsi -lkernel32 -o $Library
    }
}

# What wixl 0.101 cannot say, or drops without a word.
function Get-MsiAmendment([string]$Version) {
    # A DLL, deferred, as SYSTEM; then rollback with its result ignored, and hidden data.
    $deferred = 1 + 1024 + 2048
    $types = [ordered]@{ Prepare = 1; Stop = $deferred; Remove = $deferred; Apply = $deferred + 8192 }
    'UndoStop', 'UndoInstall', 'UndoUpgrade' | ForEach-Object { $types[$_] = $deferred + 256 + 64 }
    $types.Keys | ForEach-Object { "UPDATE CustomAction SET Type = $($types[$_]) WHERE Action = '$_'" }

    $properties = (Select-String -LiteralPath "$PSScriptRoot/actions.c" '\{L"([A-Z_]+)", PROPERTY_' -CaseSensitive).Matches.ForEach({ $_.Groups[1].Value })
    "DELETE FROM Property WHERE Property = 'SecureCustomProperties'"
    "INSERT INTO Property (Property, Value) VALUES ('SecureCustomProperties', '$(@('OLDER_FOUND', 'NEWER_FOUND') + $properties -join ';')')"

    # Both bounds inclusive, so that another build of the same version replaces this one.
    $code = (Select-String -LiteralPath "$PSScriptRoot/ioflow.wxs" 'define UpgradeCode = "(.+)"').Matches.Groups[1].Value
    "DELETE FROM Upgrade WHERE ActionProperty = 'OLDER_FOUND'"
    "INSERT INTO Upgrade (UpgradeCode, VersionMin, VersionMax, Attributes, ActionProperty) VALUES ('{$code}', '0.0.0', '$Version', $(256 + 512), 'OLDER_FOUND')"

    'CREATE TABLE `Environment` (`Environment` CHAR(72) NOT NULL, `Name` CHAR(255) NOT NULL LOCALIZABLE, `Value` CHAR(255) LOCALIZABLE, `Component_` CHAR(72) NOT NULL PRIMARY KEY `Environment`)'
    "INSERT INTO Environment (Environment, Name, Value, Component_) VALUES ('Path', '=-*PATH', '[~];[ProgramFolder]', '$(Get-MsiId 'programs/ioflow.exe')')"
    "INSERT INTO InstallExecuteSequence (Action, Sequence) VALUES ('RemoveEnvironmentStrings', 3300)"
    "INSERT INTO InstallExecuteSequence (Action, Sequence) VALUES ('WriteEnvironmentStrings', 5200)"
}

# Leaves ioflow-VERSION-x64.msi in $Folder for each version. With -Quick they share an uncompressed cabinet beside them.
function Build-Msi([string]$Programs, [string]$Drivers, [string]$Module, [string[]]$Versions, [string]$Folder, [switch]$Quick) {
    $work = New-EmptyFolder "$Folder/msi-work"
    $files = [ordered]@{}
    $driverFolder = (Test-Path -LiteralPath $Drivers) ? "<Directory Id='DriverFolder' Name='drivers'>$(Get-MsiFolder $Drivers 'programs/drivers' $files)</Directory>" : ''
    Set-Content -LiteralPath "$work/files.wxs" @(
        "<Wix xmlns='http://schemas.microsoft.com/wix/2006/wi'><Fragment>"
        "<DirectoryRef Id='ProgramFolder'>", $driverFolder, (Get-MsiFolder $Programs 'programs' $files), '</DirectoryRef>'
        "<DirectoryRef Id='ModuleFolder'>", (Get-MsiFolder $Module 'module' $files), '</DirectoryRef>'
        "<ComponentGroup Id='Files'>", $files.Keys.ForEach({ "<ComponentRef Id='$_' />" }), '</ComponentGroup>'
        '</Fragment></Wix>'
    ).ForEach({ $_ })
    Build-MsiActions "$work/actions.dll"

    # wixl takes only relative paths, and a cabinet has each file under its identifier.
    $files.Keys | ForEach-Object { $null = New-Item "$work/$_" -ItemType HardLink -Value $files[$_] }
    $packages = @($Versions | ForEach-Object { "../ioflow-$_-x64.msi" })
    Push-Location -LiteralPath $work
    try {
        foreach ($index in 0..($Versions.Count - 1)) {
            Invoke-Step "Build the MSI of $($Versions[$index])" {
                wixl -a x64 -D "Version=$($Versions[$index])" -o $packages[$index] "$PSScriptRoot/ioflow.wxs" files.wxs &&
                msibuild $packages[$index] (Get-MsiAmendment $Versions[$index] | ForEach-Object { '-q', $_ })
            }
        }
        $inSequence = msiinfo export $packages[0] File | Select-Object -Skip 3 | Sort-Object { [int]$_.Split("`t")[-1] } | ForEach-Object { $_.Split("`t")[0] }
        Invoke-Step 'Pack the files' { gcab ($Quick ? '-c', '../ioflow.cab' : '-cz', 'ioflow.cab') $inSequence }
        foreach ($msi in $Quick ? @() : $packages) {
            Invoke-Step 'Embed the files' { msibuild $msi -a ioflow.cab ioflow.cab -q "UPDATE Media SET Cabinet = '#ioflow.cab'" }
        }
    }
    finally { Pop-Location }
    Remove-Item -LiteralPath $work -Recurse -Force
}
