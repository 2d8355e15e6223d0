# Reads and checks a workload description.

function Merge-Settings($Given, [hashtable]$Defaults, [string]$Where) {
    if ($Given -isnot [hashtable]) { throw "$Where must be a table, like @{ Key = 'value' }" }
    $settings = $Defaults.Clone()
    foreach ($entry in $Given.GetEnumerator()) {
        if (-not $Defaults.ContainsKey($entry.Key)) { throw "$Where has the unknown key '$($entry.Key)'; its keys are $(($Defaults.Keys | Sort-Object) -join ', ')" }
        $settings[$entry.Key] = $entry.Value
    }
    $settings
}

function Assert-Number($Value, [string]$What, [double]$Least, [double]$Most, [double]$Step = 0) {
    $isNumber = $Value -is [int] -or $Value -is [long] -or $Value -is [double]
    if (-not $isNumber -or $Value -lt $Least -or $Value -gt $Most -or ($Step -and $Value % $Step)) {
        $kind = if ($Step -gt 1) { "a multiple of $Step" } elseif ($Step) { 'a whole number' } else { 'a number' }
        throw "$What must be $kind from $Least to $Most, without quotes, and is '$Value'"
    }
}

function Read-Tenant($Given, [string]$Where, [int]$Count) {
    $tenant = Merge-Settings $Given @{ Name = ''; Size = 8KB; Writes = 0; Sequential = $false; Depth = 8; Floor = 80 / $Count; Workers = @() } $Where
    # Names go into policies and spreadsheets.
    if ($tenant.Name -isnot [string] -or $tenant.Name -notmatch '^\p{L}[\p{L}\d_-]{0,39}\z') { throw "$Where needs a Name: a letter, and up to 39 more letters, digits, _ and -" }
    Assert-Number $tenant.Size "${Where}: Size" 512 1MB 512
    Assert-Number $tenant.Writes "${Where}: Writes" 0 100 1
    Assert-Number $tenant.Depth "${Where}: Depth" 1 1024 1
    Assert-Number $tenant.Floor "${Where}: Floor" 0.1 100
    if ($tenant.Sequential -isnot [bool]) { throw "${Where}: Sequential must be `$true or `$false" }
    if (-not $tenant.Workers) { throw "$Where has no Workers" }
    $tenant
}

function Read-Worker($Given, [string]$Where, [hashtable]$Plan) {
    $worker = Merge-Settings $Given @{ Folder = ''; PlainFolder = ''; VMName = ''; ComputerName = ''; Tool = ''; Program = '' } $Where
    foreach ($key in $worker.Keys | Where-Object { $worker[$_] -isnot [string] }) { throw "${Where}: $key must be text" }
    if (-not $worker.Folder) { throw "$Where has no Folder" }
    if ($worker.ComputerName -and -not $worker.VMName) { throw "$Where has a ComputerName, and needs that VM's VMName too" }
    if ($worker.VMName -match '[*?]|\.\.') { throw "${Where}: VMName must name one VM, with no wildcard or range" }
    if ($worker.VMName -and $worker.VMName -in @($Plan.Workers | ForEach-Object { $_.VMName })) { throw "${Where}: the VM '$($worker.VMName)' has a worker already" }
    if (-not $worker.Tool) { $worker.Tool = if ($worker.VMName -or $env:OS -eq 'Windows_NT') { 'DiskSpd' } else { 'fio' } }
    if ($worker.Tool -notin 'DiskSpd', 'fio' -or ($worker.VMName -and $worker.Tool -ne 'DiskSpd')) { throw "${Where}: Tool must be DiskSpd or, outside a VM, fio" }
    if (-not $worker.Program) { $worker.Program = $worker.Tool.ToLowerInvariant() }
    # Stages know a disk by its extension.
    $worker + @{ File = "$($Plan.Id)-$($Plan.Workers.Count + 1).vhdx"; Session = $null; Scratch = $null; PlainScratch = $null }
}

function Read-Workload([string]$Path) {
    if (-not (Test-Path -LiteralPath $Path -PathType Leaf)) { throw "there is no file $Path" }
    if ((Get-Item -LiteralPath $Path).Length -gt 1MB) { throw "$Path is past the limit of 1 MB" }
    $faults = $null
    $null = [Management.Automation.Language.Parser]::ParseFile((Convert-Path -LiteralPath $Path), [ref]$null, [ref]$faults)
    if ($faults) { throw "${Path}:$($faults[0].Extent.StartLineNumber): $($faults[0].Message)" }
    $plan = Merge-Settings (Import-PowerShellDataFile -LiteralPath $Path) @{
        Seconds = 30; WarmUp = 3; FileSize = 1GB; Tenants = @(); Urgent = ''
        Sizes = 512, 4KB, 8KB, 16KB, 64KB; Runs = 3; Steps = 80, 60, 40, 20
    } $Path
    Assert-Number $plan.Seconds "${Path}: Seconds" 0.2 600
    Assert-Number $plan.WarmUp "${Path}: WarmUp" 0 600 1
    Assert-Number $plan.FileSize "${Path}: FileSize" 1MB 1TB 1MB
    # Runs and Steps make generations, and a rollback reaches back 100.
    Assert-Number $plan.Runs "${Path}: Runs" 1 10 1
    foreach ($list in ('Sizes', 1, 10), ('Steps', 2, 10), ('Tenants', 2, 8)) {
        $key, $least, $most = $list
        $plan[$key] = @($plan[$key])
        Assert-Number $plan[$key].Count "${Path}: the count of $key" $least $most
    }
    $plan.Sizes | ForEach-Object { Assert-Number $_ "${Path}: each of Sizes" 512 1MB 512 }
    $plan.Steps | ForEach-Object { Assert-Number $_ "${Path}: each of Steps" 1 100 }
    $plan.Sizes = @($plan.Sizes | Sort-Object -Unique)

    $given = $plan.Tenants
    $plan.Id, $plan.Tenants, $plan.Workers = "ioflow-eval-$([guid]::NewGuid().ToString('N').Substring(0, 12))", @(), @()
    foreach ($entry in $given) {
        $where = "${Path}: tenant $($plan.Tenants.Count + 1)"
        $tenant = Read-Tenant $entry $where $given.Count
        if ($plan.Tenants | Where-Object { $_.Name -eq $tenant.Name }) { throw "${where}: the name '$($tenant.Name)' is used twice" }
        $workers, $tenant.Workers = @($tenant.Workers), @()
        foreach ($each in $workers) {
            if ($plan.Workers.Count -eq 200) { throw "$Path is past the limit of 200 workers" }
            $number = $tenant.Workers.Count + 1
            $worker = (Read-Worker $each "$where, worker $number" $plan) + @{ Name = "$($tenant.Name) $number"; Tenant = $tenant }
            $tenant.Workers += $worker
            $plan.Workers += $worker
        }
        $plan.Tenants += $tenant
    }
    Assert-Number ([math]::Round((Get-Sum $plan.Tenants Floor), 6)) "${Path}: the sum of the tenants' Floor" 0.1 100
    $urgent = if ($plan.Urgent) { $plan.Tenants | Where-Object { $_.Name -eq $plan.Urgent } } else { $plan.Tenants[-1] }
    if (-not $urgent) { throw "${Path}: Urgent is '$($plan.Urgent)', but no tenant has that name" }
    $plan.Urgent = $urgent
    $plan
}
