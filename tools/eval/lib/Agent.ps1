# Runs programs and keeps scratch files on one machine. It is also loaded into each VM, so it uses no other file.

$AgentPrograms = @{}

function Find-Program([string]$Name) {
    $found = @(Get-Command $Name -CommandType Application -ErrorAction Ignore)
    if (-not $found) { throw "there is no program '$Name'" }
    $found[0].Source
}

function Join-Folder([string]$Folder, [string]$File) {
    if (-not (Test-Path -LiteralPath $Folder -PathType Container)) { throw "there is no folder $Folder" }
    [IO.Path]::Combine((Convert-Path -LiteralPath $Folder), $File)
}

# A new run under the same key takes the place of the last.
function Start-Program([string]$Key, [string]$Program, [string[]]$Arguments, [string]$Folder) {
    # Windows PowerShell has no ArgumentList. These are the rules by which programs split a command line.
    $line = ($Arguments | ForEach-Object { '"' + ($_ -replace '(\\*)"', '$1$1\"' -replace '(\\+)$', '$1$1') + '"' }) -join ' '
    $start = [Diagnostics.ProcessStartInfo]::new($Program, $line)
    $start.UseShellExecute, $start.RedirectStandardOutput, $start.RedirectStandardError, $start.WorkingDirectory = $false, $true, $true, $Folder
    $AgentPrograms[$Key] = $running = @{ Process = [Diagnostics.Process]::Start($start) }
    $running.Output, $running.Errors = $running.Process.StandardOutput.ReadToEndAsync(), $running.Process.StandardError.ReadToEndAsync()
}

function Complete-Program([string]$Key, [double]$Patience) {
    $running, $waited = $AgentPrograms[$Key], [Diagnostics.Stopwatch]::StartNew()
    # Ctrl-C is noticed only between calls.
    while (-not $running.Process.WaitForExit(100)) {
        if ($waited.Elapsed.TotalSeconds -gt $Patience) { throw "$($running.Process.StartInfo.FileName) has not ended after $Patience s" }
    }
    @{ ExitCode = $running.Process.ExitCode; Output = $running.Output.Result; Errors = $running.Errors.Result }
}

function Stop-Program([string]$Key, [int]$Patience = 0) {
    if (-not $AgentPrograms.ContainsKey($Key)) { return }
    $process = $AgentPrograms[$Key].Process
    if (-not $process.WaitForExit(1000 * $Patience)) {
        try { $process.Kill() } catch { if (-not $process.HasExited) { throw } }
        $null = $process.WaitForExit(30000)
    }
}

# Every block is written, since a read of one that never was does not reach the device.
function New-Scratch([string]$Path, [long]$Size) {
    $block, $random = [byte[]]::new(1MB), [random]::new()
    $file = [IO.File]::Open($Path, 'CreateNew', 'Write')
    try {
        while ($file.Position -lt $Size) {
            $random.NextBytes($block)
            $file.Write($block, 0, $block.Length)
        }
        $file.Flush($true)
    }
    finally { $file.Dispose() }
}

function Remove-Scratch([string]$Path) { [IO.File]::Delete($Path) }
