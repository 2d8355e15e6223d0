# A line for each name that scripts can rely on: cmdlets, parameters, their aliases and values, and objects' properties.
function Get-TypeName([type]$Type) { ([Nullable]::GetUnderlyingType($Type) ?? $Type).Name }

$common = [Management.Automation.Cmdlet]::CommonParameters
$commands = Get-Command -Module IOFlow
foreach ($command in $commands) {
    $command.Name
    foreach ($parameter in $command.Parameters.Values.Where{ $_.Name -notin $common }) {
        $name = "$command -$($parameter.Name)"
        $binding = @($parameter.ParameterSets.Values)[0]
        "$name $(Get-TypeName $parameter.ParameterType)$($binding.Position -ge 0 ? " at $($binding.Position)" : '')$($binding.ValueFromPipeline ? ' piped' : '')"
        foreach ($alias in $parameter.Aliases.Where{ $_ -notin 'wi', 'cf' }) { "$name alias $alias" }
        foreach ($value in $parameter.Attributes.Where{ $_ -is [ValidateSet] }.ValidValues) { "$name takes $value" }
    }
}
foreach ($type in $commands.OutputType.Type | Where-Object Namespace -EQ IOFlow.PowerShell | Sort-Object Name -Unique) {
    foreach ($property in $type.GetProperties()) { "$type.$($property.Name) $(Get-TypeName $property.PropertyType)" }
}
foreach ($type in [IOFlow.PowerShell.Policy].Assembly.GetExportedTypes().Where{ $_.IsEnum }) {
    foreach ($value in $type.GetEnumValues()) { "$type.$value $([int]$value)" }
}
