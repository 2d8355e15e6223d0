# Build-Module, for build.ps1. The manifest, the help and the default tables are made from the assembly, help.psd1 and
# tables.psd1.

function Add-Element([Xml.XmlNode]$Parent, [string]$Path, [string]$Text) {
    $namespaces = @{
        ''      = $Parent.NamespaceURI
        maml    = 'http://schemas.microsoft.com/maml/2004/10'
        command = 'http://schemas.microsoft.com/maml/dev/command/2004/10'
        dev     = 'http://schemas.microsoft.com/maml/dev/2004/10'
    }
    foreach ($name in $Path -split '/') {
        $Parent = $Parent.AppendChild($Parent.OwnerDocument.CreateElement($name, $namespaces[$name -replace ':?\w+$']))
    }
    if ($Text) { $Parent.InnerText = $Text }
    $Parent
}

function Add-ParameterHelp([Xml.XmlNode]$Parent, [Management.Automation.CommandParameterInfo]$Parameter) {
    $type = [Nullable]::GetUnderlyingType($Parameter.ParameterType) ?? $Parameter.ParameterType
    $element = Add-Element $Parent command:parameter
    $facts = [ordered]@{
        required      = "$($Parameter.IsMandatory)".ToLowerInvariant()
        globbing      = "$(@($Parameter.Attributes | Where-Object { $_ -is [SupportsWildcards] }).Count -gt 0)".ToLowerInvariant()
        pipelineInput = $Parameter.ValueFromPipeline ? 'True (ByValue)' : 'False'
        position      = $Parameter.Position -ge 0 ? $Parameter.Position : 'named'
        aliases       = $Parameter.Aliases -join ', '
    }
    $facts.GetEnumerator() | ForEach-Object { $element.SetAttribute($_.Key, $_.Value) }
    $text = switch ($Parameter.Name) {
        'WhatIf' { 'Shows what would change, and changes nothing.' }
        'Confirm' { 'Shows what would change, and asks first.' }
        default { $Parameter.HelpMessage ?? $(throw "-$($Parameter.Name) has no HelpMessage") }
    }
    $choices = $type.IsEnum ? $type.GetEnumNames() : ($Parameter.Attributes | Where-Object { $_ -is [ValidateSet] } | ForEach-Object ValidValues)
    $null = Add-Element $element maml:name $Parameter.Name
    $null = Add-Element $element maml:description/maml:para ($choices ? "$text One of: $($choices -join ', ')." : $text)
    if ($type -ne [switch]) { (Add-Element $element command:parameterValue $type.Name).SetAttribute('required', 'true') }
    $null = Add-Element $element dev:type/maml:name $type.Name
}

function Write-ModuleHelp([Management.Automation.CmdletInfo[]]$Commands, [string]$Path) {
    $topics = Import-PowerShellDataFile "$PSScriptRoot/help.psd1"
    $xml = [xml]'<helpItems schema="maml" xmlns="http://msh" />'
    foreach ($command in $Commands) {
        $topic = $topics[$command.Name] ?? $(throw "help.psd1 has no $($command.Name)")
        $element = Add-Element $xml.DocumentElement command:command
        $details = Add-Element $element command:details
        $null = Add-Element $details command:name $command.Name
        $null = Add-Element $details command:verb $command.Verb
        $null = Add-Element $details command:noun $command.Noun
        $null = Add-Element $details maml:description/maml:para $topic.Synopsis
        $null = Add-Element $element maml:description/maml:para ($topic.Description -replace '\s+', ' ')
        $syntax = Add-Element $element command:syntax
        $all = foreach ($set in $command.ParameterSets) {
            $item = Add-Element $syntax command:syntaxItem
            $null = Add-Element $item maml:name $command.Name
            foreach ($parameter in $set.Parameters | Where-Object Name -NotIn ([Management.Automation.Cmdlet]::CommonParameters)) {
                Add-ParameterHelp $item $parameter
                $parameter
            }
        }
        $parameters = Add-Element $element command:parameters
        $all | Sort-Object Name -Unique | ForEach-Object { Add-ParameterHelp $parameters $_ }
        $command.OutputType | ForEach-Object {
            $null = Add-Element $element command:returnValues/command:returnValue/dev:type/maml:name $_.Name
        }
        $examples = Add-Element $element command:examples
        foreach ($text in $topic.Examples) {
            $title, $code = $text -split ': ', 2
            $example = Add-Element $examples command:example
            $null = Add-Element $example maml:title "--- $title ---"
            $null = Add-Element $example dev:code $code
        }
    }
    $xml.Save($Path)
}

function Write-ModuleTable([string]$Path) {
    $xml = [xml]'<Configuration />'
    $views = Add-Element $xml.DocumentElement ViewDefinitions
    foreach ($table in (Import-PowerShellDataFile "$PSScriptRoot/tables.psd1").GetEnumerator() | Sort-Object Key) {
        $view = Add-Element $views View
        $null = Add-Element $view Name "IOFlow.PowerShell.$($table.Key)"
        $null = Add-Element $view ViewSelectedBy/TypeName "IOFlow.PowerShell.$($table.Key)"
        $control = Add-Element $view TableControl
        $null = Add-Element $control AutoSize
        $headers = Add-Element $control TableHeaders
        $row = Add-Element $control TableRowEntries/TableRowEntry
        $null = Add-Element $row Wrap
        $items = Add-Element $row TableColumnItems
        foreach ($column in $table.Value) {
            $label, $script = $column -split ' = ', 2
            $null = Add-Element $headers TableColumnHeader/Label $label
            $null = Add-Element $items "TableColumnItem/$($script ? 'ScriptBlock' : 'PropertyName')" ($script ?? $label)
        }
    }
    $xml.Save($Path)
}

function Build-Module {
    $built = Join-Path $PSScriptRoot '../../artifacts/dotnet/bin/IOFlow.PowerShell/release'
    $module = [IO.Path]::GetFullPath('../../artifacts/powershell/IOFlow', $PSScriptRoot)
    Invoke-Step 'Build the PowerShell module' { dotnet build $PSScriptRoot --configuration Release }
    Remove-Item -LiteralPath $module -Recurse -ErrorAction Ignore
    New-Item "$module/en-US" -ItemType Directory | Out-Null
    Copy-Item -LiteralPath "$built/IOFlow.PowerShell.dll", "$built/Newtonsoft.Json.dll" $module

    # From bytes, so that the file is not locked.
    $assembly = [Reflection.Assembly]::Load([IO.File]::ReadAllBytes("$module/IOFlow.PowerShell.dll"))
    $commands = foreach ($type in $assembly.GetExportedTypes()) {
        $type.GetCustomAttributes([Management.Automation.CmdletAttribute], $false) |
            ForEach-Object { [Management.Automation.CmdletInfo]::new("$($_.VerbName)-$($_.NounName)", $type) }
    }
    Write-ModuleHelp $commands "$module/en-US/IOFlow.PowerShell.dll-Help.xml"
    Write-ModuleTable "$module/IOFlow.Format.ps1xml"
    $manifest = @{
        RootModule             = 'IOFlow.PowerShell.dll'
        ModuleVersion          = $assembly.GetName().Version.ToString(3)
        Guid                   = 'b6f1d7a4-3c58-4e92-a0d3-7e41c95b28f6'
        Author                 = 'IOFlow'
        CompanyName            = 'IOFlow'
        Description            = 'Storage QoS for Hyper-V: policies, caps, flows and hosts of an IOFlow controller.'
        PowerShellVersion      = '5.1'
        CompatiblePSEditions   = 'Desktop', 'Core'
        DotNetFrameworkVersion = '4.7.2'
        FormatsToProcess       = 'IOFlow.Format.ps1xml'
        CmdletsToExport        = $commands.Name | Sort-Object
        FunctionsToExport      = @()
        AliasesToExport        = @()
        VariablesToExport      = @()
    }
    New-ModuleManifest "$module/IOFlow.psd1" @manifest
}
