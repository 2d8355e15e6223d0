# The IOFlow paper's four tenants (its tables 4 and 5), each at one IO size. docs/evaluation.md has every key.
# A worker is one load on one scratch file:
#   @{ Folder = '/mnt/host1' }                            on this machine, in a folder that a stage governs
#   @{ Folder = '\\fs1\vms' }
#   @{ Folder = 'D:\'; VMName = 'vm1' }                   in a VM of this host
#   @{ Folder = 'D:\'; VMName = 'vm2'; ComputerName = 'vm2.contoso.com' }     in a VM of any host
@{
    Seconds  = 30
    FileSize = 1GB
    Urgent   = 'Message'
    Tenants  = @(
        @{ Name = 'Index'; Size = 64KB; Writes = 25; Depth = 32; Floor = 10
            Workers = @{ Folder = '/mnt/host1' }, @{ Folder = '/mnt/host2' } }
        @{ Name = 'Data'; Size = 8KB; Writes = 39; Depth = 8; Floor = 10
            Workers = @{ Folder = '/mnt/host1' }, @{ Folder = '/mnt/host2' } }
        @{ Name = 'Message'; Size = 64KB; Writes = 44; Depth = 8; Floor = 30
            Workers = @{ Folder = '/mnt/host1' }, @{ Folder = '/mnt/host2' } }
        @{ Name = 'Log'; Size = 64KB; Writes = 99; Depth = 8; Floor = 20; Sequential = $true
            Workers = @{ Folder = '/mnt/host1' }, @{ Folder = '/mnt/host2' } }
    )
}
