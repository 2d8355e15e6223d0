# IOFlow, section 6.2.3 and figures 13 and 14: the same policies, enforced at the client stages or at the server stage.

function Get-PlacementObstacle([string[]]$Shares) {
    foreach ($share in $Shares) {
        foreach ($role in 'client', 'server') {
            if (-not ($deployment.Status.stages | Where-Object { $_.role -eq $role -and $share -in $_.shares })) {
                return "Placement needs a client and a server stage, and the share '$share' has no $role stage"
            }
        }
    }
}

function Measure-Placement([string[]]$Shares) {
    $ceilings, $lines = (Get-Ceilings), ((New-Line 'client' 0), (New-Line 'server' 1))
    $steps = @($lines | ForEach-Object { Measure-Steps $ceilings $_.Name $_ })
    @{
        Name = '-ceiling'; Title = 'A ceiling'; Rows = $steps; Plot = Get-StepPlot $ceilings $lines
        Text = 'The convergence experiment, with the ceiling divided among the client stages, and then charged at the server stage alone.'
    }

    $latencies = foreach ($place in 'client', 'server') {
        $enforce = @{}
        $Shares | ForEach-Object { $enforce[$_] = $place }
        Enable-Priority $enforce
        Measure-Urgent $place
    }
    @{
        Name = '-priority'; Title = "The priority of $($plan.Urgent.Name)"; Rows = $latencies; Plot = Get-LatencyPlot $latencies
        Text = 'The priority experiment, with the backlog ordered at the client stages, and then at the server stage. The other stage ' +
        'keeps a wide window in the same order, so a priority is never enforced at one stage only.'
    }
}
