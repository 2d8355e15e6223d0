# The default table of each type. A column is a property, or 'Label = script'.
@{
    Alert        = 'Time', 'EventId', 'Kind', 'State', 'Subject', 'Message'
    Calibration  = 'Volume', 'IOPS = [Math]::Round($_.CapacityIops)', 'MB/s = [Math]::Round($_.CapacityIOBandwidth / 1MB)', 'ReservedPercent'
    Cap          = 'MaximumIops', 'MaximumIOBandwidth', 'MaximumPercent', 'Expires', 'AppliesTo'
    Connection   = 'Controller', 'Version', 'TokenName', 'Role'
    DeclaredVM   = 'Name', 'VMId', 'Uid'
    Flow         = 'InitiatorName = "$_"', 'FilePath', 'PolicyName', 'IOPS = $_.InitiatorIOPS',
    'MB/s = [Math]::Round($_.InitiatorBandwidth / 1MB, 1)', 'Held ms = $_.HeldLatency', 'Device ms = $_.DeviceLatency', 'Limit', 'Status'
    HistoryEntry = 'Time', 'Who', 'Action', 'Generation', 'Changes = $_.Changes -join [Environment]::NewLine'
    HostStatus   = 'Name', 'Status', 'Generation', 'Version', 'Roles', 'Volumes', 'Error'
    Policy       = 'Name', 'PolicyType', 'MinimumIops', 'MaximumIops', 'MaximumIOBandwidth', 'ParentPolicy', 'AppliesTo'
    Queue        = 'InitiatorName = "$_"', 'FilePath', 'HostName', 'Role', 'Requests/s = $_.RequestsPerSecond', 'Held', 'InFlight',
    'Held ms = $_.HeldLatency', 'Below ms = $_.BelowLatency'
    Token        = 'Name', 'Role', 'Status', 'Created', 'Expires', 'HostName'
    Usage        = 'InitiatorName', 'User', 'FilePath', 'PolicyName', 'NormalizedIOs', 'GB = [Math]::Round($_.Bytes / 1GB, 2)',
    'Device s = [Math]::Round($_.DeviceSeconds, 1)'
    Volume       = 'Name', 'Status', 'IOPS', 'MB/s = [Math]::Round($_.Bandwidth / 1MB, 1)', 'Latency', 'CapacityIops', 'ReservedPercent', 'FloorsVerified'
}
