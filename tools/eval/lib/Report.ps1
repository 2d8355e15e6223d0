# Writes an experiment's sections as CSV files and one HTML page that needs nothing else.
# A section has a Title, a Text, a Name for its files, Rows, and a Plot (see Plot.ps1).

function ConvertTo-HtmlText($Value) { [Net.WebUtility]::HtmlEncode("$Value") }

# With a decimal point in any culture.
function Format-Cell($Value) {
    if ($Value -isnot [double]) { return "$Value" }
    $Value.ToString($(if ([math]::Abs($Value) -ge 100) { '0.#' } else { '0.###' }), [cultureinfo]::InvariantCulture)
}

function Write-Csv([object[]]$Rows, [string]$Path) {
    $lines = $Rows | ForEach-Object {
        $cells = [ordered]@{}
        $_.PSObject.Properties | ForEach-Object { $cells[$_.Name] = Format-Cell $_.Value }
        [pscustomobject]$cells
    } | ConvertTo-Csv -NoTypeInformation
    [IO.File]::WriteAllLines($Path, [string[]]$lines, [Text.UTF8Encoding]::new($true))
}

function Format-HtmlTable([object[]]$Rows) {
    $cells = { param($Tag, $Values) '<tr>' + -join ($Values | ForEach-Object { "<$Tag>$(ConvertTo-HtmlText (Format-Cell $_))</$Tag>" }) + '</tr>' }
    '<table>'
    & $cells 'th' $Rows[0].PSObject.Properties.Name
    $Rows | ForEach-Object { & $cells 'td' @($_.PSObject.Properties | ForEach-Object { Format-Cell $_.Value }) }
    '</table>'
}

function Write-Report([hashtable[]]$Sections, [string]$Stem) {
    $body = foreach ($section in $Sections) {
        $files = "$Stem$($section['Name'])"
        Write-Csv $section.Rows "$files.csv"
        Write-Csv @(Get-PlotPoints $section.Plot) "$files-plot.csv"
        "<h2>$(ConvertTo-HtmlText $section.Title)</h2><p>$(ConvertTo-HtmlText $section.Text)</p>"
        Format-Plot $section.Plot
        Format-HtmlTable $section.Rows
    }
    $workers = $plan.Workers | ForEach-Object {
        [pscustomobject]@{
            Worker = $_.Name; VM = $_.VMName; Folder = $_.Folder; Tool = $_.Tool; Bytes = $_.Tenant.Size
            WritePercent = $_.Tenant.Writes; Sequential = $_.Tenant.Sequential; Depth = $_.Tenant.Depth
        }
    }
    $stages = $deployment.Status.stages | ForEach-Object { "$($_.host) ($($_.role))" }
    $setting = "IOFlow $($deployment.Status.version), $([datetime]::UtcNow.ToString('u')). Stages: $($stages -join ', '). " +
    "Each measurement takes $($plan.Seconds) s after $($plan.WarmUp) s of warm-up, on a file of $($plan.FileSize / 1MB) MB for each worker."
    $title = "IOFlow evaluation: $(ConvertTo-HtmlText (Split-Path -Leaf $Stem))"
    [IO.File]::WriteAllText("$Stem.html", @"
<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>$title</title>
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #222; background: #fff; max-width: 960px; margin: 2em auto; padding: 0 1em }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; margin: 1em 0 }
th, td { padding: .2em .7em; text-align: right; border-bottom: 1px solid #ddd }
th:first-child, td:first-child { text-align: left }
svg { width: 100%; font-size: 13px }
</style></head><body><h1>$title</h1>
$($body -join "`n")
<h2>The run</h2><p>$(ConvertTo-HtmlText $setting)</p>
$((Format-HtmlTable $workers) -join "`n")
</body></html>
"@)
    Write-Host "Wrote $Stem.html"
}
