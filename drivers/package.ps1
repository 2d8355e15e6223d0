# For build.ps1: builds ioflow.sys, and leaves a test-signed lab package in artifacts/drivers.
# The signing key is made for one build and then thrown away; its certificate is in the package.

$package = Join-Path $PSScriptRoot '../artifacts/drivers'
$signer = 'IOFlow lab build'

function New-DriverPackage([string]$Built) {
    Remove-Item $package -Recurse -ErrorAction Ignore
    New-Item $package -ItemType Directory | Out-Null
    Copy-Item "$Built/ioflow.pdb", drivers/minifilter/ioflow.inf, tools/eval/Test-IOFlowHost.ps1 $package
}

# Nothing on Linux makes the catalog file.
function Build-DriverWithClang {
    Invoke-Step 'Cross-build the driver' { cmake --build artifacts/native/release --target ioflow-sys }
    $built = 'artifacts/native/release/windows'
    New-DriverPackage $built
    $keys = [IO.Directory]::CreateTempSubdirectory()
    try {
        Invoke-Step 'Make a test certificate' {
            openssl req -x509 -newkey rsa:3072 -nodes -days 365 -subj "/CN=$signer" -addext extendedKeyUsage=codeSigning `
                -keyout "$keys/key.pem" -out "$package/ioflow.cer"
        }
        Invoke-Step 'Test-sign the driver' {
            osslsigncode sign -h sha256 -ph -certs "$package/ioflow.cer" -key "$keys/key.pem" -in "$built/ioflow.sys" -out "$package/ioflow.sys"
        }
    }
    finally {
        $keys.Delete($true)
    }
}

function Find-KitTool([string]$Name, [string]$Architecture) {
    Get-Item "${env:ProgramFiles(x86)}/Windows Kits/10/bin/10.*/$Architecture/$Name" -ErrorAction Ignore |
        Sort-Object { [version]$_.Directory.Parent.Name } | Select-Object -Last 1 -ExpandProperty FullName
}

function Build-DriverWithWdk {
    $vswhere = "${env:ProgramFiles(x86)}/Microsoft Visual Studio/Installer/vswhere.exe"
    $inf2cat = Find-KitTool Inf2Cat.exe x86
    $signtool = Find-KitTool signtool.exe x64
    if (-not ($inf2cat -and $signtool -and (Test-Path $vswhere))) {
        Write-Note '== Skipping the driver, which needs Visual Studio with the WDK'
        return
    }
    $msbuild = & $vswhere -latest -products * -find 'MSBuild\**\Bin\amd64\MSBuild.exe' | Select-Object -First 1
    Invoke-Step 'Build the driver' { & $msbuild drivers\minifilter\ioflow.vcxproj '-p:Configuration=Release' '-p:Platform=x64' }
    New-DriverPackage artifacts/wdk/Release
    Copy-Item artifacts/wdk/Release/ioflow.sys $package
    $folder = Convert-Path $package
    $certificate = New-SelfSignedCertificate -Type CodeSigningCert -Subject "CN=$signer" -CertStoreLocation Cert:\CurrentUser\My
    try {
        $sign = 'sign', '/fd', 'sha256', '/sha1', $certificate.Thumbprint
        [IO.File]::WriteAllBytes("$folder\ioflow.cer", $certificate.RawData)
        Invoke-Step 'Test-sign the driver' { & $signtool @sign /ph "$folder\ioflow.sys" }
        Invoke-Step 'Make the catalog' { & $inf2cat "/driver:$folder" '/os:10_X64,Server2016_X64' /uselocaltime }
        Invoke-Step 'Test-sign the catalog' { & $signtool @sign "$folder\ioflow.cat" }
    }
    finally {
        Remove-Item "Cert:\CurrentUser\My\$($certificate.Thumbprint)" -DeleteKey
    }
}
