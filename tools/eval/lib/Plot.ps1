# Draws lines as SVG. A plot has the axes' titles X and Y, and Lines: each a Name, a Colour (an index), Points (pairs),
# and IsTarget for a dashed one. With Labels, a point's x is an index into them. Phases are pairs of an x and a caption.

# Okabe and Ito's colours, which the colour-blind can tell apart.
$PlotColours = '#0072b2', '#d55e00', '#009e73', '#cc79a7', '#e69f00', '#56b4e9', '#000000', '#999999'

function New-Line([string]$Name, [int]$Colour, [switch]$IsTarget) {
    @{ Name = $Name; Colour = $Colour; IsTarget = [bool]$IsTarget; Points = [Collections.Generic.List[double[]]]::new() }
}

function Add-Point([hashtable]$Line, [double]$X, [double]$Y) { $Line.Points.Add([double[]]($X, $Y)) }

function Get-PlotPoints([hashtable]$Plot) {
    foreach ($line in $Plot.Lines) {
        foreach ($point in $line.Points) {
            $x = if ($Plot['Labels']) { $Plot.Labels[[int]$point[0]] } else { $point[0] }
            [pscustomobject][ordered]@{ Line = $line.Name; $Plot.X = $x; $Plot.Y = $point[1] }
        }
    }
}

# Round numbers from 0 to at least Most.
function Get-Ticks([double]$Most) {
    if ($Most -le 0) { $Most = 1 }
    $power = [math]::Pow(10, [math]::Floor([math]::Log10($Most / 8)))
    $step = @(1, 2, 5, 10 | ForEach-Object { $power * $_ } | Where-Object { 8 * $_ -ge $Most })[0]
    0..[math]::Ceiling($Most / $step) | ForEach-Object { $step * $_ }
}

function Format-Plot([hashtable]$Plot) {
    $left, $top, $width, $height = 75, 30, 680, 320
    $bottom, $labels, $isLog = ($top + $height), $Plot['Labels'], $Plot['IsLogarithmic']
    $xs = $Plot.Lines | ForEach-Object { foreach ($point in $_.Points) { $point[0] } } | Measure-Object -Maximum
    $ys = $Plot.Lines | ForEach-Object { foreach ($point in $_.Points) { $point[1] } } | Measure-Object -Minimum -Maximum
    $scale = if ($isLog) { { param($y) [math]::Log10([math]::Max(0.001, $y)) } } else { { param($y) $y } }
    $yTicks = if ($isLog) { [math]::Floor((& $scale $ys.Minimum))..([math]::Floor((& $scale $ys.Maximum)) + 1) | ForEach-Object { [math]::Pow(10, $_) } }
    else { Get-Ticks $ys.Maximum }
    $xTicks = @(if ($labels) { 0..($labels.Count - 1) } else { Get-Ticks $xs.Maximum | Where-Object { $_ -le $xs.Maximum } })
    $x0, $x1 = if ($labels) { -0.3, ($labels.Count - 0.7) } else { 0, [math]::Max(0.1, $xs.Maximum) }
    $y0, $y1 = (& $scale $yTicks[0]), (& $scale $yTicks[-1])
    $across = { param($x) [math]::Round($left + $width * ($x - $x0) / ($x1 - $x0), 1) }
    $down = { param($y) [math]::Round($bottom - $height * ((& $scale $y) - $y0) / ($y1 - $y0), 1) }
    $text = { param($x, $y, $anchor, $words) "<text x='$x' y='$y' text-anchor='$anchor'>$(ConvertTo-HtmlText (Format-Cell $words))</text>" }

    "<svg viewBox='0 0 960 400' role='img' aria-label='$(ConvertTo-HtmlText "$($Plot.Y) by $($Plot.X)")'>"
    foreach ($tick in $yTicks) {
        "<path d='M$left $(& $down $tick)h$width' stroke='#e3e3e3'/>"
        & $text ($left - 8) ((& $down $tick) + 4) 'end' $tick
    }
    foreach ($tick in $xTicks) { & $text (& $across $tick) ($bottom + 18) 'middle' $(if ($labels) { $labels[$tick] } else { $tick }) }
    foreach ($phase in $Plot['Phases']) {
        "<path d='M$(& $across $phase[0]) 8V$bottom' stroke='#bbb'/>"
        & $text ((& $across $phase[0]) + 5) 20 'start' $phase[1]
    }
    & $text ($left + $width / 2) ($bottom + 42) 'middle' $Plot.X
    "<g transform='rotate(-90)'>$(& $text (-$top - $height / 2) 14 'middle' $Plot.Y)</g>"
    $row = $top
    foreach ($line in $Plot.Lines) {
        $colour = $PlotColours[$line.Colour]
        $pen = "fill='none' stroke='$colour' stroke-width='1.7'$(if ($line.IsTarget) { " stroke-dasharray='5 4'" })"
        $places = @(foreach ($point in $line.Points) { "$(& $across $point[0]),$(& $down $point[1])" })
        "<polyline points='$places' $pen/>"
        if ($labels) { $places | ForEach-Object { "<circle transform='translate($_)' r='3' fill='$colour'/>" } }
        "<path d='M$($left + $width + 15) ${row}h24' $pen/>"
        & $text ($left + $width + 45) ($row + 4) 'start' $line.Name
        $row += 20
    }
    '</svg>'
}
