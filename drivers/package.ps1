# For build.ps1: builds ioflow.sys and ioflownet.sys, and leaves a test-signed lab package in artifacts/drivers.
# The signing key is made for one build and then thrown away; its certificate is in the package.

$package = Join-Path $PSScriptRoot '../artifacts/drivers'
$signer = 'IOFlow lab build'
$drivers = [ordered]@{ ioflow = 'minifilter'; ioflownet = 'ndis' }

function New-DriverPackage([string]$Built) {
    Remove-Item $package -Recurse -ErrorAction Ignore
    New-Item $package -ItemType Directory | Out-Null
    Copy-Item tools/eval/Test-IOFlowHost.ps1 $package
    foreach ($name in $drivers.Keys) { Copy-Item "$Built/$name.pdb", "drivers/$($drivers[$name])/*.inf" $package }
}

# Nothing on Linux makes the catalog files.
function Build-DriverWithClang {
    Invoke-Step 'Cross-build the drivers' { cmake --build artifacts/native/release --target ioflow-sys }
    $built = 'artifacts/native/release/windows'
    New-DriverPackage $built
    $keys = [IO.Directory]::CreateTempSubdirectory()
    try {
        Invoke-Step 'Make a test certificate' {
            openssl req -x509 -newkey rsa:3072 -nodes -days 365 -subj "/CN=$signer" -addext extendedKeyUsage=codeSigning `
                -keyout "$keys/key.pem" -out "$package/ioflow.cer"
        }
        foreach ($driver in $drivers.Keys) {
            Invoke-Step "Test-sign $driver.sys" {
                osslsigncode sign -h sha256 -ph -certs "$package/ioflow.cer" -key "$keys/key.pem" -in "$built/$driver.sys" -out "$package/$driver.sys"
            }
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
        Write-Note '== Skipping the drivers, which need Visual Studio with the WDK'
        return
    }
    $msbuild = & $vswhere -latest -products * -find 'MSBuild\**\Bin\amd64\MSBuild.exe' | Select-Object -First 1
    foreach ($driver in $drivers.Keys) {
        Invoke-Step "Build $driver.sys" { & $msbuild "drivers\$($drivers[$driver])\$driver.vcxproj" '-p:Configuration=Release' '-p:Platform=x64' }
    }
    New-DriverPackage artifacts/wdk/Release
    Copy-Item artifacts/wdk/Release/*.sys $package
    $folder = Convert-Path $package
    $certificate = New-SelfSignedCertificate -Type CodeSigningCert -Subject "CN=$signer" -CertStoreLocation Cert:\CurrentUser\My
    try {
        $sign = 'sign', '/fd', 'sha256', '/sha1', $certificate.Thumbprint
        [IO.File]::WriteAllBytes("$folder\ioflow.cer", $certificate.RawData)
        Invoke-Step 'Test-sign the drivers' { & $signtool @sign /ph (Convert-Path "$folder\*.sys") }
        Invoke-Step 'Make the catalogs' { & $inf2cat "/driver:$folder" '/os:10_X64,Server2016_X64' /uselocaltime }
        Invoke-Step 'Test-sign the catalogs' { & $signtool @sign (Convert-Path "$folder\*.cat") }
    }
    finally {
        Remove-Item "Cert:\CurrentUser\My\$($certificate.Thumbprint)" -DeleteKey
    }
}
