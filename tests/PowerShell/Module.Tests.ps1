Describe 'The module' {
    It 'has help for every cmdlet and parameter, and examples that use only what exists' {
        $faults = foreach ($command in Get-Command -Module IOFlow) {
            $help = Get-Help $command.Name -Full
            if (-not $help.description.Text -or -not $help.examples.example.code) { "$command has no help" }
            $described = @($help.parameters.parameter.Where{ $_.description.Text }.name)
            $command.Parameters.Keys.Where{ $_ -notin $described + [Management.Automation.Cmdlet]::CommonParameters }
        }
        $faults | Should -BeNullOrEmpty

        $manual = [regex]::Matches((Get-Content "$PSScriptRoot/../../docs/powershell.md" -Raw), '(?s)```powershell(.*?)```')
        $examples = (Import-PowerShellDataFile "$PSScriptRoot/../../tools/powershell/help.psd1").Values.Examples -replace '^.*?: '
        $calls = foreach ($code in $examples + $manual.ForEach{ $_.Groups[1].Value }) {
            [scriptblock]::Create($code).Ast.FindAll({ $args[0] -is [Management.Automation.Language.CommandAst] }, $true)
        }
        $calls.Count | Should -BeGreaterThan 50
        $unknown = foreach ($call in $calls.Where{ $_.GetCommandName() -like '*-IOFlow*' }) {
            $parameters = (Get-Command $call.GetCommandName()).Parameters
            $call.CommandElements.ParameterName.Where{ $_ -and -not $parameters.ContainsKey($_) }
        }
        $unknown | Should -BeNullOrEmpty
    }

    It 'completes names, and quotes those that need it' {
        Reset-Policy "vms: { sql1: { uid: 2001 } }`npolicies: [{ name: gold }, { name: `"go'; x`" }, { name: silver }]"
        (TabExpansion2 'Set-IOFlowPolicy go').CompletionMatches.CompletionText | Should -Be "'go''; x'", gold
        (TabExpansion2 'Set-IOFlowCap -VMName s').CompletionMatches.CompletionText | Should -Be sql1
        (TabExpansion2 'Get-IOFlowHost h').CompletionMatches.CompletionText | Should -Be hv1
        (TabExpansion2 'Get-IOFlowVolume ').CompletionMatches.CompletionText | Should -Be X
    }
}
