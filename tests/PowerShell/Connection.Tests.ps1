Describe 'Connect-IOFlow' {
    BeforeAll {
        $url, $fingerprint, $token = Get-Content "$Lab/secure/controller.url", "$Lab/secure/controller.fingerprint", "$Lab/secure/admin.token"

        # A standby does not listen.
        $standby = [Net.Sockets.Socket]::new('InterNetwork', 'Stream', 'Tcp')
        $standby.Bind([Net.IPEndPoint]::new([ipaddress]::Loopback, 0))
    }
    AfterAll { $standby.Dispose() }

    It 'finds the active one of several, with a pinned certificate' {
        $secret = ConvertTo-SecureString $token -AsPlainText
        $connection = Connect-IOFlow "https://$($standby.LocalEndPoint)", $url -Fingerprint ('0' * 64), $fingerprint.ToUpperInvariant() -Token $secret
        "$($connection.Controller) $($connection.TokenName) $($connection.Role)" | Should -BeExactly "$url/ local Administrator"
        (New-IOFlowPolicy here).Name | Should -Be here
    }

    It 'refuses what it cannot trust or use, and keeps the connection that it had' {
        $null = Connect-IOFlow -StateFolder "$Lab/secure"
        { Connect-IOFlow $url -Fingerprint ('0' * 64) -Token $token } | Should -Throw "*has the fingerprint $fingerprint*" -ErrorId 'Untrusted,*'
        { Connect-IOFlow $url -Token $token } | Should -Throw '*does not trust*'
        { Connect-IOFlow $url -Fingerprint ('0' * 40) -Token $token } | Should -Throw '*SHA-1*'
        { Connect-IOFlow "http://0.0.0.0:$(([uri]$url).Port)" -Token $token } | Should -Throw '*must be https*'
        { Connect-IOFlow $url -Fingerprint $fingerprint -Token "ioflow_$('0' * 64)" } | Should -Throw '*does not know this token*'
        { Connect-IOFlow $url -Fingerprint $fingerprint -Token secret } | Should -Throw 'That is not a token*'
        { Connect-IOFlow "$($standby.LocalEndPoint)" -Token $token } | Should -Throw 'No answer*' -ErrorId 'Unreachable,*'
        { Connect-IOFlow -StateFolder "$Lab/none" } | Should -Throw 'No controller is running*'
        Get-Order | Should -Be here
    }

    It 'is not needed with the variables of the command line' {
        $null = Connect-IOFlow -StateFolder "$Lab/state"
        Disconnect-IOFlow
        $env:IOFLOW_CONTROLLER, $env:IOFLOW_FINGERPRINT, $env:IOFLOW_TOKEN = $url, $fingerprint, $token
        try { Get-Order | Should -Be here }
        finally { Remove-Item Env:IOFLOW_CONTROLLER, Env:IOFLOW_FINGERPRINT, Env:IOFLOW_TOKEN }
    }

    It 'makes and revokes tokens, which can do only what their role may' {
        $null = Connect-IOFlow -StateFolder "$Lab/secure"
        $join, $reader = (New-IOFlowToken -Duration 2d -HostName hv9), (New-IOFlowToken ann -Role Reader)
        $join.Role, $join.HostName, $join.Fingerprint, ($join.Expires - $join.Created).TotalHours | Should -Be Join, hv9, $fingerprint, 48
        $join | Revoke-IOFlowToken
        (Get-IOFlowToken $join.Name, ann | Sort-Object Name).Status | Should -Be Valid, Revoked

        $null = Connect-IOFlow $url -Fingerprint $fingerprint -Token $reader.Secret
        { Remove-IOFlowPolicy here } | Should -Throw -ErrorId 'AccessDenied,*'
        Get-Order | Should -Be here
    }
}
