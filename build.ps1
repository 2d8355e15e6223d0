#Requires -Version 7
# The build, on Linux and Windows: build | package | test | lint | demo | bench [--json] [EXPERIMENT...] | papers [--json] [SCENARIO...] | soak [--json] [FAULTS [SEED]]
# Everything that it makes is under artifacts/. The FUSE stage, the simulated kernel and the benchmarks are Linux only.
Set-StrictMode -Version Latest
$ErrorActionPreference = 'Stop'
Set-Location $PSScriptRoot

$target = $args.Count -gt 0 ? $args[0] : 'build'
$options = @($args | Select-Object -Skip 1)
$bin = Join-Path $PSScriptRoot 'artifacts/bin'
$results = Join-Path $PSScriptRoot 'artifacts/test-results'
$totals = [ordered]@{ passed = 0; failed = 0; skipped = 0 }

# No build server may outlive the build.
$env:MSBUILDDISABLENODEREUSE = '1'
$env:UseSharedCompilation = 'false'

function Write-Note([string]$Text) { [Console]::Error.WriteLine($Text) }

$clock = [Diagnostics.Stopwatch]::StartNew()
function Write-Heading([string]$Text) { Write-Note "== $($clock.Elapsed.ToString('mm\:ss')) $Text" }

# Shows a step's output only if it fails.
function Invoke-Step([string]$Name, [scriptblock]$Command) {
    Write-Heading $Name
    $output = & $Command 2>&1
    if ($LASTEXITCODE -ne 0) {
        $output | ForEach-Object { Write-Note "$_" }
        throw "$Name failed"
    }
}

function Build-Native([string]$Flavor, [string]$Sanitizers = '') {
    $folder = "artifacts/native/$Flavor"
    Invoke-Step "Configure C ($Flavor)" {
        cmake -S . -B $folder -G Ninja -DCMAKE_C_COMPILER=clang -DCMAKE_BUILD_TYPE=RelWithDebInfo "-DIOFLOW_SANITIZERS=$Sanitizers"
    }
    Invoke-Step "Build C ($Flavor)" { cmake --build $folder }
}

# The simulator's core needs no C library, so this one command works on both systems.
function Build-CoreForWindows([string]$Folder) {
    Invoke-Step "Build the simulator's core for Windows" {
        clang '--target=x86_64-pc-windows-msvc' -std=c11 -O2 -Wall -Wextra -Werror -ffreestanding -nostdlib -shared -fuse-ld=lld `
            '-Wl,/noentry' -Idrivers/core/include (Get-Source drivers/core/src, tools/simulator/host *.c) -o "$Folder/ioflow-core.dll"
    }
}

function Build-Product {
    $publish = 'publish', 'tools/cli', '--configuration', 'Release', '--use-current-runtime', '--self-contained'
    Invoke-Step 'Build the services' { dotnet @publish --output ($IsLinux ? "$bin/services" : $bin) }
    if ($IsLinux) {
        Invoke-Step 'Build the command line as native code' {
            dotnet @publish --artifacts-path artifacts/native/cli --output artifacts/native/cli/out '-p:Native=true' `
                '-p:RunAnalyzers=false' "-p:NativeDebugSymbols=$($target -ne 'test')"
        }
        # Unlike a copy, this works while the old program is running.
        Invoke-Step 'Install the command line' { install --compare artifacts/native/cli/out/ioflow $bin }
        Build-Native 'release'
        Invoke-Step 'Install the stage' { cmake --install artifacts/native/release --prefix artifacts }
    }
    elseif (Get-Command clang -ErrorAction Ignore) { Build-CoreForWindows $bin }
    else { Write-Note 'There is no clang, so the simulator is left without its core.' }
}

function Build-Driver {
    . drivers/package.ps1
    if ($IsLinux) { Build-DriverWithClang } else { Build-DriverWithWdk }
}

. tools/powershell/module.ps1

function Get-Source([string[]]$Folders, [string[]]$Patterns) {
    Get-ChildItem $Folders -Recurse -File -Include $Patterns | Resolve-Path -Relative
}

# A check counts as one test.
function Test-Check([string]$Name, [scriptblock]$Command) {
    try {
        Invoke-Step $Name $Command
        $totals.passed++
    }
    catch {
        Write-Note "FAILED: $_"
        $totals.failed++
    }
}

# Runs a program that writes JUnit files named $Name*.xml, and adds up their test cases.
function Test-Suite([string]$Name, [scriptblock]$Command) {
    Write-Heading "Test $Name"
    $env:CMOCKA_MESSAGE_OUTPUT = 'xml'
    $env:CMOCKA_XML_FILE = "$results/$Name-%g.xml"
    & $Command
    $crashed = $LASTEXITCODE -ne 0
    $cases = @(Get-ChildItem "$results/$Name*.xml" | Select-Xml '//testcase' | ForEach-Object Node)
    $failed = @($cases | Where-Object { $_.SelectSingleNode('failure|error') })
    $skipped = @($cases | Where-Object { $_.SelectSingleNode('skipped') })
    $failed | ForEach-Object { Write-Note "FAILED: $($_.name): $($_.InnerText)" }
    $totals.passed += $cases.Count - $failed.Count - $skipped.Count
    $totals.skipped += $skipped.Count
    $totals.failed += [Math]::Max($failed.Count, [int]($crashed -or $cases.Count -eq 0))
}

function Test-ManagedStyle {
    Test-Check 'Build the solution, with analyzers' { dotnet build ioflow.sln --configuration Release }
    Test-Check 'dotnet format' { dotnet format ioflow.sln --no-restore --verify-no-changes }
}

function Test-NativeStyle {
    Build-Native 'address' 'address,undefined'
    Test-Check 'clang-format' { clang-format --dry-run --Werror (Get-Source drivers, tests, tools *.c, *.h) }
    Test-Check 'clang-tidy' {
        Get-Source drivers, tests, tools *.c | Where-Object { $_ -notmatch '/(kit|wine|installer)/' } |
            xargs -n 4 -P ([Environment]::ProcessorCount) clang-tidy --quiet -p artifacts/native/address
    }
    Test-Check 'clang-tidy, on what is built for Windows only' {
        $tidy = '--', '--target=x86_64-w64-mingw32', '-Idrivers/kit/include', '-Itests/kernel/sim', '-Itests/kernel/sim/ndis',
            '-Itests/kernel/machine'
        clang-tidy --quiet (Get-Source drivers/kit *.c) @tidy -D_KERNEL_MODE -ffreestanding &&
        clang-tidy --quiet (Get-Source tests/kernel/wine, tools/installer *.c) @tidy -isystem /usr/x86_64-w64-mingw32/include
    }
    Test-Check "The dashboard's format and types" {
        clang-format --dry-run --Werror (Get-Item Controller/Dashboard/site/*.js) && tsc --project Controller/Dashboard/site
    }
    Test-Check 'shellcheck' { shellcheck build.sh .ci/run (Get-Source tests, tools *.sh, postinst, prerm, postrm) }
    Test-Check 'Compile the drivers for the Windows kernel' { cmake --build artifacts/native/address --target ioflow-sys }
    if ($env:IOFLOW_WDK_INCLUDE) {
        Test-Check "Compile the drivers against Microsoft's headers" {
            cmake -S . -B artifacts/native/wdk -G Ninja -DCMAKE_C_COMPILER=clang "-DIOFLOW_WDK_INCLUDE=$env:IOFLOW_WDK_INCLUDE" &&
            cmake --build artifacts/native/wdk --target ioflow-sys
        }
    }
}

function Test-Native {
    Build-Native 'thread' 'thread'
    foreach ($flavor in 'address', 'thread') {
        $programs = Join-Path $PSScriptRoot "artifacts/native/$flavor/bin"
        Test-Suite "core-$flavor" { & "$programs/core-tests" }
        Test-Suite "fuse-$flavor" { & "$programs/fuse-tests" "$programs/ioflow-fuse" }
        Test-Suite "kernel-$flavor" { & "$programs/kernel-tests" $programs }
        Test-Suite "ndis-$flavor" { & "$programs/ndis-tests" $programs }
    }
}

function Test-Fuzzing {
    $fuzz = '-seed=1', '-artifact_prefix=artifacts/test-results/'
    Test-Check 'Fuzz the control messages' { artifacts/native/address/bin/control-fuzzer @fuzz '-runs=200000' }
    Test-Check 'Fuzz the parsing and marking of packets' {
        artifacts/native/address/bin/frame-fuzzer @fuzz '-runs=100000' '-max_len=600' '-len_control=0'
    }
}

function Build-ForWine {
    Invoke-Step 'Build the substitutes for Wine' { cmake --build artifacts/native/release --target wine-substitutes }
    Invoke-Step 'Build the slave for Wine' {
        dotnet publish tools/cli --configuration Release --runtime win-x64 --self-contained --artifacts-path artifacts/wine/build `
            --output artifacts/wine/bin '-p:ForWine=true' '-p:PublishReadyToRun=false' '-p:RunAnalyzers=false'
    }
    Build-CoreForWindows artifacts/wine/bin
}

# Tests that measure rates have a lane. All run side by side: the rest at a lower priority, and lowest those with no real clock.
function Test-Managed {
    $clockless = 'IOFlow.Tests.Policies', 'IOFlow.Tests.Simulator'
    $suites = [ordered]@{
        'lane-1'    = 0, ('-trait', 'Lane=1')
        'lane-2'    = 0, ('-trait', 'Lane=2')
        'dotnet'    = 10, (@('-trait-', 'Lane=1', '-trait-', 'Lane=2') + ($clockless | ForEach-Object { '-namespace-', $_ }))
        'clockless' = 19, ($clockless | ForEach-Object { '-namespace', $_ })
    }
    Write-Heading 'Run the C# tests'
    $running = @{}
    try {
        foreach ($name in $suites.Keys) {
            $niceness, $filter = $suites[$name]
            $program, $arguments = @($IsLinux ? 'nice', '-n', $niceness, 'dotnet' : 'dotnet') + 'run', '--project', 'tests',
                '--configuration', 'Release', '--no-build', '--', '-noLogo' + $filter + '-jUnit', "artifacts/test-results/$name.xml"
            $running[$name] = Start-Process $program $arguments -NoNewWindow -PassThru
        }
    }
    finally { $running.Values | ForEach-Object WaitForExit }
    foreach ($name in $suites.Keys) { Test-Suite $name { $global:LASTEXITCODE = $running[$name].ExitCode } }
}

# The C code is checked by a second copy of this script, while this one builds the C#. The fuzzers even the two out.
function Test-Everything {
    if ($IsLinux) { Build-Native 'address' 'address,undefined' }
    $native = $IsLinux ? (Start-Process dotnet 'tool', 'run', 'pwsh', '--', '-NoProfile', '-File', 'build.ps1', 'test-native' `
            -NoNewWindow -PassThru -RedirectStandardOutput "$results/native.json") : $null
    # Compilers end before profiling themselves would pay.
    $env:UseSharedCompilation, $env:DOTNET_TieredPGO = 'true', '0'
    try {
        Build-Product
        Build-Module
        Build-Driver
        Test-ManagedStyle
        if ($IsLinux) {
            Build-ForWine
            Build-PackageForTests
            Test-Fuzzing
        }
    }
    finally {
        $env:UseSharedCompilation, $env:DOTNET_TieredPGO = 'false', $null
        dotnet build-server shutdown --vbcscompiler | Out-Null
        if ($native) {
            $native.WaitForExit()
            $theirs = Get-Content "$results/native.json" -Tail 1 | ConvertFrom-Json
            foreach ($outcome in @($totals.Keys)) { $totals[$outcome] += $theirs.$outcome }
        }
    }
    Test-Managed
}

function Invoke-Checks([scriptblock]$Checks) {
    try { & $Checks }
    catch {
        Write-Note "FAILED: $_"
        $totals.failed++
    }
}

# Whether sudo is all that stages lack here. It asks for a password if it needs one.
function Test-Sudo {
    if (-not $IsLinux -or [Environment]::IsPrivilegedProcess -or -not (Test-Path /dev/fuse) -or -not (Get-Command sudo -ErrorAction Ignore)) {
        return $false
    }
    sudo true
    $LASTEXITCODE -eq 0
}

function Invoke-Bench([string[]]$Arguments) {
    Build-Product
    if ($Arguments[0] -eq 'bench') {
        Invoke-Step 'Build the benchmarks in C' {
            cmake -S . -B artifacts/native/bench -G Ninja -DCMAKE_C_COMPILER=clang -DCMAKE_BUILD_TYPE=RelWithDebInfo -DIOFLOW_BENCHMARKS=ON &&
            cmake --build artifacts/native/bench --target benchmarks
        }
    }
    Invoke-Step 'Build the benchmarks' { dotnet build tools/bench --configuration Release }
    $command = @(Join-Path $PSScriptRoot 'artifacts/dotnet/bin/IOFlow.Bench/release/ioflow-bench') + $Arguments
    if ($Arguments[0] -ne 'papers' -and (Test-Sudo)) {
        $command = @('sudo', 'env', "PATH=$env:PATH") + $command
    }
    # Started directly, so that Ctrl-C reaches the program and lets it unmount what it has mounted.
    $program = Start-Process $command[0] ($command | Select-Object -Skip 1 | ForEach-Object { "`"$_`"" }) -NoNewWindow -PassThru
    try { $program | Wait-Process } finally { $program.WaitForExit() }
    exit $program.ExitCode
}

. tools/installer/package.ps1

switch ($target) {
    'build' {
        Build-Product
        Build-Module
        Build-Driver
    }
    'package' {
        Build-Product
        Build-Module
        Build-Driver
        Build-Package
    }
    'demo' { Invoke-Bench @('demo') }
    { $_ -in 'bench', 'papers', 'soak' } { Invoke-Bench (@($target) + $options) }
    { $_ -in 'test', 'lint' } {
        Remove-Item $results -Recurse -ErrorAction Ignore
        New-Item $results -ItemType Directory | Out-Null
        Invoke-Checks {
            if ($target -eq 'test') { Test-Everything }
            else {
                Test-ManagedStyle
                if ($IsLinux) { Test-NativeStyle }
            }
        }
        "$($totals.passed) passed, $($totals.failed) failed$($totals.skipped -gt 0 ? ", $($totals.skipped) skipped" : '')"
        exit [int]($totals.failed -gt 0)
    }
    'test-native' {
        Invoke-Checks {
            Test-NativeStyle
            Test-Native
        }
        $totals | ConvertTo-Json -Compress
    }
    default {
        Write-Note 'usage: build.ps1 build | package | test | lint | demo | bench [--json] [EXPERIMENT...] | papers [--json] [SCENARIO...] | soak [--json] [FAULTS [SEED]]'
        exit 2
    }
}
