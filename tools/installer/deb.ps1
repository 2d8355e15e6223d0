# Builds the .deb with dpkg-deb. The same files give the same bytes, whoever builds them and whenever.

function Build-Deb([string]$Programs, [string]$Module, [string]$Version, [string]$Folder, [switch]$Quick) {
    $work = New-EmptyFolder "$Folder/deb-work"
    $root = "$work/debian/ioflow"
    $source = "$PSScriptRoot/debian"
    $layout = [ordered]@{
        'usr/lib/ioflow'                      = "$Programs/ioflow", "$Programs/services"
        'usr/share/powershell/Modules/IOFlow' = (Get-ChildItem -LiteralPath $Module -Force).FullName
        'usr/share/doc/ioflow'                = "$PSScriptRoot/../../README.md", "$PSScriptRoot/../../docs"
        'lib/systemd/system'                  = (Get-ChildItem -LiteralPath $source -Filter *.service).FullName
        'etc/ioflow'                          = (Get-ChildItem -LiteralPath $source -Filter *.env).FullName
        'DEBIAN'                              = 'postinst', 'prerm', 'postrm' | ForEach-Object { "$source/$_" }
    }
    Invoke-Step 'Lay out the .deb' {
        foreach ($place in $layout.Keys) {
            mkdir -p "$root/$place" && cp -R $layout[$place] "$root/$place"
            if ($LASTEXITCODE -ne 0) { return }
        }
        # LTTng's provider would make the package depend on it. The settings may come to hold a token or a password.
        find "$root/usr/lib" '(' -name '*.pdb' -o -name libcoreclrtraceptprovider.so ')' -delete &&
        mkdir "$root/usr/bin" && ln -s ../lib/ioflow/ioflow "$root/usr/bin/ioflow" &&
        chmod -R 'u=rwX,go=rX' $root && find $root '(' -name '*.dll' -o -name '*.so' ')' -exec chmod 644 '{}' + &&
        chmod 755 (Get-ChildItem -LiteralPath "$root/DEBIAN").FullName &&
        chmod 600 (Get-ChildItem -LiteralPath "$root/etc/ioflow" -Filter *.env).FullName
    }

    Push-Location -LiteralPath $work
    $epoch = $env:SOURCE_DATE_EPOCH
    try {
        Copy-Item -LiteralPath "$source/control" debian
        Set-Content debian/changelog "ioflow ($Version) unstable; urgency=medium", '', '  * See the commits.', '', ' -- IOFlow <ioflow@localhost>  Thu, 01 Jan 2026 00:00:00 +0000'
        Set-Content debian/ioflow/DEBIAN/conffiles (Get-ChildItem debian/ioflow/etc/ioflow | Sort-Object Name).ForEach({ "/etc/ioflow/$($_.Name)" })
        $native = 'ioflow', 'services/ioflow', 'services/ioflow-fuse', 'services/libcoreclr.so', 'services/libe_sqlite3.so', 'services/libSystem.IO.Compression.Native.so'
        $env:SOURCE_DATE_EPOCH ??= '1767225600'
        $deb = "ioflow_${Version}_$(dpkg --print-architecture).deb"
        Invoke-Step "Build $deb" {
            dpkg-shlibdeps $native.ForEach({ "debian/ioflow/usr/lib/ioflow/$_" }) &&
            dpkg-gencontrol -Pdebian/ioflow && chmod 644 debian/ioflow/DEBIAN/conffiles &&
            dpkg-deb --root-owner-group ($Quick ? '-Znone' : '-Zxz') --build debian/ioflow "../$deb"
        }
    }
    finally {
        $env:SOURCE_DATE_EPOCH = $epoch
        Pop-Location
    }
    Remove-Item -LiteralPath $work -Recurse -Force
}
